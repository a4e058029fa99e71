site_name: evenhand
site_dir: build/site
use_directory_urls: false # so that the site also opens from a folder
strict: true
hooks: [.ci/site_pages.py]
theme:
  name: readthedocs
  highlightjs: false # it would be fetched, and the site needs no network
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            show_overloads: false
            inherited_members: [save, to_dict, charts]
            docstring_options: { warn_missing_types: false }
nav:
  - Start: [index.md, tutorial.md, choosing.md, fairlearn.md]
  - Audit: [auditing.md, local-law-144.md, reports.md, tallies.md]
  - Explain: [explaining.md, subgroups.md, fair-lending.md, pay-equity.md]
  - Repair:
      [alternatives.md, repairing.md, classes-and-numbers.md, group-blind.md, estimators.md,
       comparing.md, pytorch.md]
  - Deploy: [applying.md, sql.md]
  - Data: [files.md, engines.md]
  - Recommend:
      [recommender.md, recommender-data.md, recommender-audit.md, recommender-erase.md,
       recommender-method.md]
  - Look up: [reference.md, api.md, formats.md, methods.md, results.md]
  - The project: [architecture.md, CHANGELOG.md]
