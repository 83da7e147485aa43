# MMDetection's stock R50-FPN, layer for layer. Smaller anchors and fewer sampled regions let it
# learn something in minutes, so that the benchmark has an AP to compare.
_base_: mmdet::_base_/models/faster-rcnn_r50_fpn.py
model:
  rpn_head: {anchor_generator: {scales: [2]}}
  train_cfg:
    rpn_proposal: {nms_pre: 200, max_per_img: 64}
    rcnn: {sampler: {num: 32, pos_fraction: 0.5}}
