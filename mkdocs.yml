site_name: cggt
use_directory_urls: false  # So that site/index.html opens from the disk.
strict: true
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
hooks: [tools/manual/hooks.py]
theme:
  name: mkdocs
  highlightjs: false  # It would be fetched from another site.
  navigation_depth: 2
markdown_extensions: [tables, pymdownx.superfences, toc]
nav:
  - index.md
  - Tutorials:
      - tutorials/simulation.md
      - tutorials/first-pick.md
      - tutorials/own-task.md
  - How-to guides:
      - how-to/install.md
      - how-to/calibrate.md
      - how-to/pick.md
      - how-to/jobs.md
      - how-to/view.md
      - how-to/record.md
      - how-to/task-on-arm.md
      - how-to/fine-tune.md
      - how-to/own-driver.md
      - how-to/train.md
      - how-to/teachers.md
      - how-to/evaluate.md
      - how-to/sweeps.md
      - how-to/add-a-method.md
      - how-to/crl.md
  - Concepts:
      - concepts/cggt.md
      - concepts/pick.md
      - concepts/tracking.md
      - concepts/frames.md
      - concepts/safety.md
      - concepts/departures.md
      - concepts/crl.md
      - concepts/architecture.md
  - Reference:
      - reference/commands.md
      - reference/api.md
      - reference/ros.md
      - reference/arm.md
      - reference/cell-file.md
      - reference/pick.md
      - reference/policy.md
      - reference/tasks.md
      - reference/task-declaration.md
      - reference/presets.md
      - reference/methods.md
      - reference/games.md
      - reference/formats.md
  - Results:
      - results/index.md
      - results/pick.md
      - results/jobs.md
      - results/tasks.md
      - results/fine-tuning.md
      - results/robot.md
      - results/lift.md
      - results/learned-teachers.md
      - results/comparison.md
      - The comparison's report: results/comparison/report.md
      - results/wrong-calls.md
      - results/speed.md
      - results/crl.md
  - troubleshooting.md
  - glossary.md
  - changelog.md
