select
    turbine_id,
    manufacturer_serial,
    farm_id,
    farm_name,
    turbine_model,
    rated_power_kw,
    status,
    commissioned_on,
    source_file,
    source_line
from stg_turbines
