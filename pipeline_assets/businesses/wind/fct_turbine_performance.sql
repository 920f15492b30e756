select
    readings.turbine_id,
    readings.farm_id,
    readings.timestamp,
    readings.reading_date,
    versions.configuration_key,
    readings.power_output_kw,
    readings.wind_speed_ms,
    readings.rotor_rpm,
    readings.nacelle_temp_c,
    readings.ambient_temp_c,
    readings.pitch_angle,
    readings.yaw_direction,
    readings.source_file,
    readings.source_line
from stg_scada as readings
left join dim_turbine_configuration as versions
    on versions.turbine_id = readings.turbine_id
    and readings.timestamp >= versions.effective_from
    and readings.timestamp < versions.effective_to
