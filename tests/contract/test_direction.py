import pytest

from webhook.contract.direction import goal_by_name

NAMES = {
    "minimize": "loss val_loss eval/loss valloss mlogloss valMAE rmsle l2 top1_error wer test_cer dice_loss"
    " edit_distance negative_log_likelihood neg_log_likelihood NLL cross_entropy latency_ms error_rate perplexity",
    "maximize": "accuracy Acc@1 acc5 val_f1 f1_score mAP mAP50 metrics/mAP50(B) mIoU AUC Prec@1 r2 rougeL"
    " tokens_per_second mean_per_class_accuracy log_likelihood test_neg_log_loss neg_root_mean_squared_error"
    " episode_reward",
    None: "score metric value per distance survival_time entropy neg_loss loss_scale accuracy_drop error_reduction"
    " reward_std errors_per_second time_to_accuracy 1-accuracy lossless error_detection_accuracy 学習",
}


@pytest.mark.parametrize(("goal", "name"), [(goal, name) for goal, names in NAMES.items() for name in names.split()])
def test_a_name_gives_a_direction_only_if_it_leaves_no_doubt(goal, name):
    assert goal_by_name(name) == goal
