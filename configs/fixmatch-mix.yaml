# yaml-language-server: $schema=../schemas/pipeline.schema.json
# FixMatch with its two sets: a batch has 448 unlabelled pictures, and then 64 from class folders.
inherit: fixmatch.yaml
data:
  mix:
    unlabelled: {share: 7, fill: {label: -1}}   # first, since an epoch ends with the first part's
    labelled: {share: 1, labels: folders}
  batch size: 512
  drop last: true
