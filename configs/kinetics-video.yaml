# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Kinetics straight from its video files, as CLASS/VIDEO.mp4. It needs `pip install 'augspec[video]'`.
inherit: kinetics.yaml
data:
  on error: replace   # every download of Kinetics has files that are cut short
