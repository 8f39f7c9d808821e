"""One island, with PV, a battery and a generator, in Microgrids.py and in this toolkit."""

import microgrids

import microgrid as mg

PV_KW, BATTERY_KWH, DIESEL_KW, LOSS, MIN_FILL, START_FILL, C_RATE = 3000, 5000, 1400, 0.05, 0.1, 0.4, 0.25
NO_LOAD_LITRES, LITRES_PER_KWH = 0.03, 0.24
simulate = microgrids.sim_operation


def their_island(load_kw, output_per_kw):
    return microgrids.Microgrid(
        microgrids.Project(25, 0.05, 1.0),
        load_kw,
        microgrids.DispatchableGenerator(DIESEL_KW, NO_LOAD_LITRES, LITRES_PER_KWH, 1.0, 400, 0.02, 15000),
        microgrids.Battery(BATTERY_KWH, 350, 10, 15, 3000, C_RATE, C_RATE, LOSS, MIN_FILL, START_FILL),
        {"field": microgrids.Photovoltaic(PV_KW, output_per_kw, 1200, 20, 25, 1.0)},
    )


def our_island(load, output):
    battery = mg.Battery(
        size_kwh=BATTERY_KWH,
        charge_efficiency=1 - LOSS,
        discharge_efficiency=1 / (1 + LOSS),
        c_rate=C_RATE,
        min_fill=MIN_FILL,
        start_fill=START_FILL,
    )
    diesel = mg.Generator(
        size_kw=DIESEL_KW,
        fuel_price_per_litre=1.0,
        fuel_litres_per_kwh=LITRES_PER_KWH,
        no_load_litres_per_kw_hour=NO_LOAD_LITRES,
    )
    return mg.Site(
        project=mg.Project(years=25, discount_rate=0.05, lost_load_cost=5),
        load=mg.Load(series=load),
        pv={"field": mg.PV(output=output, size_kw=PV_KW)},
        battery={"bank": battery},
        generator={"diesel": diesel},
    )
