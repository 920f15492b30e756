"""Steps as Dagster assets, checks, jobs, schedules and sensors. The only package that imports Dagster."""
