# Huang et al. 2021 as the text has it. docs/method.md lists what the text leaves open.
data:
  full_validation: true
lesions:
  ignore: [microaneurysm, microaneurysms, MA]
  default_detector: builtin
preprocessing: {size: 512, fit: stretch}
detector:
  name: mmdet
  model: r50-fpn
  start: https://download.openmmlab.com/mmdetection/v2.0/faster_rcnn/faster_rcnn_r50_fpn_1x_coco/faster_rcnn_r50_fpn_1x_coco_20200130-047c8118.pth
  size: 1280
  tile: 640
  flatten_lighting: false
  jitter: 0
  zoom: 1
  batch_size: 4
  epochs: 100
  optimizer: adam
  lr: 0.01
  decay: step
  milestones: [0.5, 0.8]
mining:
  threshold: 0.8
encoder:
  architecture: resnet50.tv_in1k
pretrain:
  sampler: {name: lesion, patch_size: 128}
  augmentations:
    crop: {factor: [0.8, 1.2]}
    rotation: {degrees: 180}
    color: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1}
    grayscale: {p: 0.2}
  loss: {name: nt-xent, temperature: 0.07}
  head: {hidden: null, out: 128, final_relu: true}
  view_size: 128
  batch_size: 768
  epochs: 1000
  optimizer: sgd
  lr: 0.001
  decay: cosine
evaluator: {name: linear, select: validation}
grader: {cuts: fixed}
