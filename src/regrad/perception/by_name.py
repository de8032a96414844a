"""Each stage's method by its name. The learned ones import torch, which takes seconds, so only when chosen."""

from regrad.core.choices import GraspMethod, Method, RelationMethod
from regrad.core.methods import Methods
from regrad.perception.geometric.grasp_score import geometric_scores
from regrad.perception.geometric.relations import HeightRule
from regrad.perception.geometric.segmenter import CreaseSegmenter
from regrad.perception.grasping import ScoredProposals
from regrad.perception.stages import GraspDetector, RelationModel, Segmenter
from regrad.robots.gripper import Gripper


def make_segmenter(methods: Methods) -> Segmenter:
    if methods.masks == Method.GEOMETRIC:
        return CreaseSegmenter()
    from regrad.perception.learned.segmenter import LearnedSegmenter

    return LearnedSegmenter(methods.weights)


def make_relation_model(methods: Methods) -> RelationModel:
    if methods.relations == RelationMethod.GEOMETRIC:
        return HeightRule()
    if methods.relations == RelationMethod.LEARNED:
        from regrad.perception.learned.relations import LearnedRelations

        return LearnedRelations(methods.weights)
    from regrad.perception.papers.vmrn import VmrnRelations

    return VmrnRelations(methods.relations, methods.weights)


def make_grasp_detector(methods: Methods, gripper: Gripper) -> GraspDetector:
    if methods.grasps == GraspMethod.GEOMETRIC:
        return ScoredProposals(gripper, geometric_scores)
    if methods.grasps == GraspMethod.LEARNED:
        from regrad.perception.learned.grasp_scorer import LearnedScorer

        return ScoredProposals(gripper, LearnedScorer(methods.weights))
    from regrad.perception.papers.checked import CheckedPoses
    from regrad.perception.papers.gcn import GcnPoses
    from regrad.perception.papers.regnet import RegnetPoses

    return CheckedPoses(gripper, (GcnPoses if methods.grasps == GraspMethod.GCN else RegnetPoses)(methods.weights))
