"""A grader's decision, on the scale of somebody else's labels."""

from lcl_core.data.scale import Scale
from lcl_core.errors import LclError
from lcl_core.models.decision import Decision


def on_scale(decision: Decision, scale: Scale, model: object) -> Decision:
    """As many grades are taken for the same ones, and two for referable or not."""
    own, cuts, screening = decision.scale, decision.cuts, decision.screening
    step = None if own.referable_from is None else own.referable_from - own.first
    if len(scale.names) == len(own.names):
        if scale.referable_from is None and step:
            scale = scale.model_copy(update={"referable_from": scale.first + step})
        elif scale.referable_from != (step and scale.first + step):
            screening = None
    elif len(scale.names) == 2 and step:
        cuts = [cuts[step - 1]]
    else:
        raise LclError(
            f"{model}: has {len(own.names)} grades ({', '.join(own.names)}), and the labels' scale "
            f"has {len(scale.names)}. Give the labels on its scale, or as referable or not "
            "(--scale no,yes)."
        )
    return decision.model_copy(update={"scale": scale, "cuts": cuts, "screening": screening})
