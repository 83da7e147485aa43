# The International Clinical Diabetic Retinopathy scale: the default.
names: [none, mild, moderate, severe, proliferative]
first: 0
referable_from: 2
aliases:
  none: [no dr, "no", normal, healthy, no apparent retinopathy, no apparent dr, no retinopathy,
         no diabetic retinopathy]
  mild: [mild dr, mild npdr, mild non-proliferative, mild non-proliferative dr,
         mild non-proliferative diabetic retinopathy]
  moderate: [moderate dr, moderate npdr, moderate non-proliferative, moderate non-proliferative dr,
             moderate non-proliferative diabetic retinopathy]
  severe: [severe dr, severe npdr, severe non-proliferative, severe non-proliferative dr,
           severe non-proliferative diabetic retinopathy]
  proliferative: [pdr, proliferative dr, proliferate dr, proliferative diabetic retinopathy]
ungradable: [ungradable, ungradeable, not gradable, unreadable, u, na, nan, "null"]
