"""A file for each PromotionKind, whose `plan(run, promotion, basis)` gives a Planned."""
