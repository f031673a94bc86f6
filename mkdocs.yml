# The manual as a site: `make site` writes it to build/site.
site_name: rowfit
site_description: Classical machine learning on big data, from the command line, Python and C
site_dir: build/site
use_directory_urls: false # So the pages also open straight from the disk.
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, python/rowfit]
hooks: [docs/site/links.py]
exclude_docs: |
  /requirements.txt
  /site/*.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Load nothing from other hosts.
  favicon: site/icon.svg
  logo: site/icon.svg
  features:
    - content.code.copy
    - navigation.footer
    - navigation.top
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Use the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Use the light theme}
extra_css: [site/style.css]
extra_javascript: [site/search.js]

markdown_extensions:
  - tables
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search:
      separator: '[\s\-,:;!=\[\]()"`/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_section_style: list
            extensions: [docs/site/estimators.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: alphabetical
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

# index.md, changelog.md and contributing.md are the repository's own files, which docs/site/links.py brings in.
nav:
  - Home: index.md
  - Installing: install.md
  - Tasks:
      - tasks/recommend.md
      - tasks/route-tickets.md
      - tasks/find-entities.md
      - tasks/find-topics.md
      - tasks/cluster-embeddings.md
      - tasks/find-biclusters.md
      - tasks/serve.md
  - Models:
      - recommender.md
      - mf.md
      - kmeans.md
      - classifier.md
      - tagger.md
      - rfn.md
  - Data:
      - inputs.md
      - matrices.md
      - typed-tables.md
      - embeddings.md
  - Running:
      - command-line.md
      - serving.md
      - out-of-core.md
      - cluster.md
      - gpu.md
  - Python and C:
      - python.md
      - python-reference.md
      - c-api.md
      - ops.md
      - model-file.md
  - Methods:
      - methods/recommender.md
      - methods/mf.md
      - methods/kmeans.md
      - methods/classifier.md
      - methods/rfn.md
  - Benchmarks: benchmarks.md
  - Changelog: changelog.md
  - Contributing:
      - contributing.md
      - architecture.md
