"""Whether lower or higher is better for a metric, where its name leaves no doubt."""

import re
from typing import Literal, TypeAlias

Goal: TypeAlias = Literal["minimize", "maximize"]

# Each pattern is matched against whole words of the name, which are joined by single spaces.
_LOWER = (
    r"\w*loss(?:es)?|m?err|m?errors?|perplexity|ppl|deviance|divergence|n?r?mse|r?msle|rmspe|mae|[sw]?mape|mase|medae"
    r"|l[12]|nll|nloglik|[wct]er|eer|fid|lpips|kld?|b?ce|xent|cross ?entropy|brier|crps|hinge|huber|fpr|fnr|bp[bcd]"
    r"|cost|latency|runtime|regret|(?:edit|levenshtein|hamming|hausdorff) distance"
)
_HIGHER = (
    r"acc\d*|accuracy|auc|auroc|auprc|aucpr|f1|f ?(?:beta|score|measure)|precision|prec|recall|m?ap\d*|m?iou|dice|r2"
    r"|(?:sacre)?bleu\d?|rouge\w*|meteor|cider|psnr|ssim|ndcg|mrr|rewards?|throughput|exact match|mcc|kappa"
    r"|pearsonr?|spearmanr?|sensitivity|specificity|(?:log ?)?likelihood|(?:win|success) rate|per (?:s|sec|second)"
)
# Beside one of these, a measure may mean its opposite, or be no measure of quality at all.
_DOUBTFUL = (
    r"neg|negative|negated|minus|inv|inverse|not|non|no|delta|diff|difference|gap|drop|change|gain|reduction"
    r"|improvement|decrease|increase|degradation|saved|savings?|scale|weight|coef|ratio|std|stderr|var|variance|to"
)
_NEGATIVE_LIKELIHOOD = r"neg(?:ative)? (?:log ?)?likelihood"
_NEGATED_BY_SCIKIT_LEARN = r"neg (?:log loss|brier|max error|(?:root )?(?:mean|median) \w+ (?:\w+ )?(?:error|deviance))"
# As the last word, these outweigh any other: dice_loss is a loss.
_HEAD_NOUNS = ("loss", "error")

_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z]{2})(?=[A-Z])")


def goal_by_name(name: str) -> Goal | None:
    """The direction that a name such as val_loss or mAP implies; None for one such as score, which implies none."""
    words = [word.lower() for word in _WORD_BREAK.split(name) if word]
    text = " ".join(words)

    def has(pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})\b", text) is not None

    if has(_NEGATIVE_LIKELIHOOD):
        return "minimize"
    if has(_NEGATED_BY_SCIKIT_LEARN):
        return "maximize"
    if has(_DOUBTFUL) or name.startswith(("-", "1-")):
        return None
    is_lower, is_higher = has(_LOWER), has(_HIGHER)
    if is_lower and (not is_higher or words[-1] in _HEAD_NOUNS):
        return "minimize"
    return "maximize" if is_higher and not is_lower else None
