"""One made-up sky, written as each weather service would write it, and a local stand-in for servers."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
from pvlib.solarposition import ephemeris

# Western Spain: the clocks (UTC+1) are well off the sun, so a zone guessed from the longitude shows.
LATITUDE, LONGITUDE = 40.0, -6.0
MINUTE = pd.Timedelta(minutes=1)


def hours(year=2019, days=365):
    return pd.date_range(f"{year}-01-01", periods=24 * days, freq="h")


def sky(utc, latitude=LATITUDE, longitude=LONGITUDE):
    """A clear sky at these instants."""
    zenith = ephemeris(utc.tz_localize("UTC"), latitude, longitude)["zenith"].to_numpy()
    upright = np.maximum(np.cos(np.radians(zenith)), 0)
    dni, dhi = 900 * upright**0.4, 110 * upright**0.5
    return pd.DataFrame({"ghi": dni * upright + dhi, "dni": dni, "dhi": dhi, "air": 15.0, "wind": 7.5}).round(
        1
    )


def rows(*columns):
    table = pd.DataFrame({n: np.asarray(c) if np.ndim(c) else c for n, c in enumerate(columns)})
    return table.to_csv(header=False, index=False, lineterminator="\n")


def epw(stamps=None, light=None, zone=1, comment=""):
    t = hours() if stamps is None else stamps
    s = sky(t - 30 * MINUTE) if light is None else light
    head = f"LOCATION,Town,-,ESP,made,0,{LATITUDE},{LONGITUDE},{zone},0\nDESIGN CONDITIONS,0\n"
    head += "TYPICAL/EXTREME PERIODS,0\nGROUND TEMPERATURES,0\nHOLIDAYS/DAYLIGHT SAVING,No,0,0,0\n"
    head += f"COMMENTS 1,\nCOMMENTS 2,{comment}\nDATA PERIODS,1,1,Data,Sunday, 1/ 1,12/31\n"
    dates = (t.year, t.month, t.day, t.hour + 1, 0, "?")
    return head + rows(*dates, s.air, *[0] * 6, s.ghi, s.dni, s.dhi, *[0] * 5, s.wind, *[0] * 13)


def pvgis_epw():
    return epw(light=sky(hours() + 10 * MINUTE), comment="Irradiance Time Offset (h):-0.8333")


def tmy3():
    t, s = hours(), sky(hours() - 30 * MINUTE)
    head = f'1,"TOWN",XX,1.0,{LATITUDE},{LONGITUDE},0\n'
    head += "Date (MM/DD/YYYY),Time (HH:MM),GHI (W/m^2),DNI (W/m^2),DHI (W/m^2),Dry-bulb (C),Wspd (m/s)\n"
    dates = [f"{m:02}/{d:02}/{1980 + m}" for m, d in zip(t.month, t.day, strict=True)]
    return head + rows(dates, [f"{h + 1:02}:00" for h in t.hour], s.ghi, s.dni, s.dhi, s.air, s.wind)


def nsrdb(minute=30):
    t = hours()
    s = sky(t + (minute - 60) * MINUTE)
    head = "Source,Location ID,Latitude,Longitude,Time Zone,Elevation,Local Time Zone\n"
    head += f"NSRDB,1,{LATITUDE},{LONGITUDE},1,0,1\n"
    head += "Year,Month,Day,Hour,Minute,GHI,DHI,DNI,Wind Speed,Temperature\n"
    return head + rows(t.year, t.month, t.day, t.hour, minute, s.ghi, s.dhi, s.dni, s.wind, s.air)


def nasa(clock="UTC", unit="Wh/m^2", factor=1.0, coded=slice(0)):
    t, s = hours(), sky(hours() + 30 * MINUTE)
    ghi = s.ghi * factor
    ghi.iloc[coded] = -999
    head = f"-BEGIN HEADER-\nDates (month/day/year): 01/01/2019 through 12/31/2019 in {clock}\n"
    head += (
        f"Location: Latitude  {LATITUDE}   Longitude {LONGITUDE}\nALLSKY_SFC_SW_DWN  Irradiance ({unit})\n"
    )
    head += "-END HEADER-\nYEAR,MO,DY,HR,ALLSKY_SFC_SW_DWN,T2M,WS10M\n"
    return head + rows(t.year, t.month, t.day, t.hour, ghi, s.air, s.wind)


def pvwatts():
    t, s = hours(), sky(hours() - 30 * MINUTE)
    head = f"PVWatts Hourly PV Performance Data\nLatitude (DD),{LATITUDE}\nLongitude (DD),{LONGITUDE}\n"
    head += "DC System Size (kW),4\n\nMonth,Day,Hour,Beam Irradiance (W/m2),Diffuse Irradiance (W/m2),"
    head += "Plane of Array Irradiance (W/m2),AC System Output (W)\n"
    return head + rows(t.month, t.day, t.hour, s.dni, s.dhi, s.ghi, s.ghi * 4)


def ninja(kind="Solar PV", dates="%Y-%m-%d %H:%M"):
    about = json.dumps({"params": {"lat": str(LATITUDE), "lon": str(LONGITUDE), "capacity": "5"}})
    head = f"# Renewables.ninja {kind} (Point API)\n# {about}\ntime,electricity\n"
    return head + rows(hours().strftime(dates), sky(hours() + 30 * MINUTE).ghi * 0.005)


PVGIS_HEAD = (
    f"Latitude (decimal degrees):\t{LATITUDE}\nLongitude (decimal degrees):\t{LONGITUDE}\nElevation (m):\t0\n"
)


def pvgis_hourly(year=2019, slope=0):
    t = hours(year) + 10 * MINUTE
    s = sky(t)
    head = f"{PVGIS_HEAD}Radiation database:\tmade\n\nSlope: {slope} deg.\nAzimuth: 0 deg.\n"
    head += "time,G(i),T2m,WS10m,Int\n"
    return head + rows(t.strftime("%Y%m%d:%H%M"), s.ghi, s.air, s.wind, 0) + "\nG(i): irradiance (W/m2)\n"


def pvgis_typical():
    s = sky(hours() + 10 * MINUTE)
    head = f"{PVGIS_HEAD}Irradiance Time Offset (h): 0.1667\nmonth,year\n" + rows(range(1, 13), 2019)
    head += "time(UTC),T2m,G(h),Gb(n),Gd(h),WS10m\n"
    return head + rows(hours().strftime("%Y%m%d:%H%M"), s.air, s.ghi, s.dni, s.dhi, s.wind)


def pvgis_json(typical=True, place=(LATITUDE, LONGITUDE), slope=0):
    t = hours() + 10 * MINUTE
    s = sky(t, *place)
    inputs = {"location": {"latitude": place[0], "longitude": place[1], "elevation": 0}}
    if typical:
        columns = {
            "time(UTC)": hours().strftime("%Y%m%d:%H%M"),
            "G(h)": s.ghi,
            "Gb(n)": s.dni,
            "Gd(h)": s.dhi,
        }
    else:
        columns = {
            "time": t.strftime("%Y%m%d:%H%M"),
            "Gb(i)": s.ghi - s.dhi,
            "Gd(i)": s.dhi,
            "Gr(i)": 0,
            "Int": 0,
        }
        inputs["mounting_system"] = {"fixed": {"slope": {"value": slope}, "azimuth": {"value": 0}}}
    records = pd.DataFrame({**columns, "T2m": s.air, "WS10m": s.wind}).to_dict("records")
    outputs = {"tmy_hourly": records, "months_selected": []} if typical else {"hourly": records}
    return json.dumps({"inputs": inputs, "outputs": outputs, "meta": {"inputs": {}}})


def plain(minutes_to_utc=-30, header="time,GHI (W/m2),Air", factor=1.0, place=(LATITUDE, LONGITUDE)):
    s = sky(hours() + minutes_to_utc * MINUTE, *place)
    return f"{header}\n" + rows(hours(), s.ghi * factor, s.air)


@contextmanager
def local_server(answer):
    """Serve answer(path) -> (status, bytes) on this machine. Yields the address and the paths asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, body = answer(self.path)
            if status:
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", asked
        finally:
            server.shutdown()
