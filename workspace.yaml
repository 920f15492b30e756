load_from:
  - python_module: pipeline_assets.definitions
