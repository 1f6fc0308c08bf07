site_name: foldwise
site_description: Which model should I use, and how well will it really do on new data?
site_dir: build/site
exclude_docs: "*.py"

theme:
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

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
            inherited_members: true
            merge_init_into_class: true
            docstring_section_style: list

nav:
  - index.md
  - tutorial.md
  - How to:
      - how-to-counts-at-sites.md
      - how-to-compare-hypotheses.md
      - how-to-forecast.md
      - how-to-add-a-season.md
      - how-to-map-a-species.md
      - how-to-map-soil.md
      - how-to-map-land-cover.md
      - how-to-share-a-model.md
      - splitters.md
      - drop-ins.md
      - scaling.md
  - How it works:
      - ideas.md
      - intervals.md
      - prediction-intervals.md
      - methods.md
      - forecasts.md
      - spatial.md
      - species.md
  - Reference:
      - glossary.md
      - reference.md
      - api.md
      - tables.md
      - rasters.md
      - areas.md
      - models.md
      - formulas.md
      - metrics.md
      - findings.md
      - report.md
      - studies.md
  - For contributors:
      - contributing/architecture.md
      - contributing/benchmarks.md
      - contributing/estimate.md
      - contributing/coverage.md
      - contributing/prediction-intervals.md
      - contributing/rules.md
      - contributing/engines-linear.md
      - contributing/engines-neighbours.md
      - contributing/stored-format.md
