"""What must move before an object can, and why, in words."""

from regrad.core.scene import Scene
from regrad.picking.choice import CAUTION, FULL_BLOCK, MIN_SCORE, must_move


def reasons(scene: Scene, target: int) -> list[str]:
    order, lines = must_move(scene, target), []
    for upper in order[:-1]:
        edges = {lower: scene.graph.probabilities.get((upper, lower), 0) for lower in order}
        supports = " and ".join(f"{lower} ({p:.0%})" for lower, p in edges.items() if p >= CAUTION)
        lines.append(f"Object {upper} must move first: it rests on {supports}.")
    found = scene.object(target)
    lines = lines or [f"Nothing rests on object {target}."]
    if found.grasps and found.grasps[0].score >= MIN_SCORE:
        return [*lines, f"Its best grasp now has a chance of {found.grasps[0].score:.0%}."]
    if found.is_too_wide:
        return [*lines, "It is wider than the hand."]
    blockers = [f"Object {i} is in the hand's way." for i, share in found.blockers.items() if share > FULL_BLOCK / 2]
    return [*lines, "It has no safe grasp as it lies.", *blockers]
