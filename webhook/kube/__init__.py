"""What Kubernetes itself defines. Objects stay raw JSON, so that fields newer than this code survive."""

from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
