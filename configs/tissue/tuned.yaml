# The latent factor model with the changes that docs/tissue.md measures. The default.
model: lfm
classes:
  dark_lesion: [haemorrhage, haemorrhages, hemorrhage, HE, microaneurysm, microaneurysms, MA]
  bright_lesion: [hard_exudate, hard_exudates, EX, soft_exudate, soft_exudates, SE]
ignore: [irma]
tasks:
  abnormal: [dark_lesion, bright_lesion, neovascularisation]
  lesion: [dark_lesion, bright_lesion]
  neovascularisation: [neovascularisation]
