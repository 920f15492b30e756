with as_commissioned as (
    select
        turbine_id,
        coalesce(commissioned_at, timestamp '1900-01-01') as effective_from,
        gearbox_model,
        blade_model,
        software_version,
        generator_model
    from stg_turbines
),

changed as (
    select
        turbine_id,
        change_date as effective_from,
        max(new_value) filter (component_type = 'gearbox') as gearbox_model,
        max(new_value) filter (component_type = 'blade') as blade_model,
        max(new_value) filter (component_type = 'software') as software_version,
        max(new_value) filter (component_type = 'generator') as generator_model
    from stg_component_changes
    group by turbine_id, change_date
)

select
    turbine_id,
    effective_from,
    coalesce(changed.gearbox_model, as_commissioned.gearbox_model) as gearbox_model,
    coalesce(changed.blade_model, as_commissioned.blade_model) as blade_model,
    coalesce(changed.software_version, as_commissioned.software_version) as software_version,
    coalesce(changed.generator_model, as_commissioned.generator_model) as generator_model
from as_commissioned
full join changed using (turbine_id, effective_from)
