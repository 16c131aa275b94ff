"""Where a Trial's description comes from: Katib's objects, annotations and profiles, in that order of precedence."""
