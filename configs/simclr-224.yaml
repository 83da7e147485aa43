# The paper's SimCLR baseline, with larger views.
extends: simclr-128
pretrain: {view_size: 224}
