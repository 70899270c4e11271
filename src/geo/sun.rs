//! Where the sun stands at a moment, by the Astronomical Almanac's short formulae: good to 0.01° from 1950 to 2050.

use std::fmt;
use std::str::FromStr;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};
use toml::value::{Date, Datetime, Offset, Time};

const EXAMPLE: &str = "2027-06-21T07:00+02:00";
/// The formulae stay within 0.1°.
const YEARS: std::ops::RangeInclusive<u16> = 1600..=2400;

/// A date and a time of day, with its offset from UTC.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Moment {
    date: Date,
    time: Time,
    offset: Offset,
}

impl Moment {
    /// The unit vector towards the sun, in the Earth's planet space. Light that bends in the air is left out.
    pub fn sun(self) -> DVec3 {
        let days = self.days_since_2000();
        let anomaly = (357.528 + 0.985_600_3 * days).to_radians();
        let longitude = 280.460 + 0.985_647_4 * days + 1.915 * anomaly.sin() + 0.020 * (2.0 * anomaly).sin();
        let obliquity = 23.439 - 0.000_000_4 * days;
        let sidereal_time = 280.460_618 + 360.985_647_366 * days;
        let on_ecliptic = DVec2::from_angle(longitude.to_radians()).extend(0.0);
        on_ecliptic.rotate_x(obliquity.to_radians()).rotate_z(-sidereal_time.to_radians())
    }

    /// From noon UTC on the first of January.
    fn days_since_2000(self) -> f64 {
        let Self { date, time, offset } = self;
        // Years that start in March end with their leap days.
        let year = i32::from(date.year) - i32::from(date.month < 3);
        let day_of_year = (153 * ((i32::from(date.month) + 9) % 12) + 2) / 5 + i32::from(date.day);
        let day = 365 * year + year / 4 - year / 100 + year / 400 + day_of_year - 730_426;
        let ahead = if let Offset::Custom { minutes } = offset { minutes } else { 0 };
        let minutes = f64::from(time.minute) + f64::from(time.second.unwrap_or(0)) / 60.0 - f64::from(ahead);
        f64::from(day) + (f64::from(time.hour) - 12.0 + minutes / 60.0) / 24.0
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let wrong = || format!("`{typed}` is not a date and a time, such as {EXAMPLE}");
        let (date, time) = typed.trim().split_once(['T', 't', ' ']).ok_or_else(wrong)?;
        let time = time.to_uppercase().replace("UTC", "Z").replace("GMT", "Z").replace(' ', "").replace('−', "-");
        let (clock, zone) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
        let zone =
            if zone.len() > 1 { standard_offset(zone.trim_start_matches('Z')).ok_or_else(wrong)? } else { zone.into() };
        let padding = if clock.find(':') == Some(1) { "0" } else { "" };
        match format!("{date}T{padding}{clock}{zone}").parse() {
            Ok(Datetime { date: Some(date), .. }) if !YEARS.contains(&date.year) => {
                Err(format!("the sun is known only from the year {} to {}", YEARS.start(), YEARS.end()))
            }
            Ok(Datetime { date: Some(date), time: Some(time), offset: Some(offset) }) => {
                Ok(Self { date, time, offset })
            }
            Ok(_) => {
                Err(format!("`{typed}` has no time zone; end it with Z for UTC, or with an offset as in {EXAMPLE}"))
            }
            Err(_) => Err(wrong()),
        }
    }
}

/// `+02:00`, from that, `+0200` or `+2`.
fn standard_offset(zone: &str) -> Option<String> {
    let (sign, digits) = zone.split_at_checked(1)?;
    let packed = if digits.len() > 2 { digits.split_at_checked(digits.len() - 2) } else { Some((digits, "00")) };
    let (hours, minutes) = digits.split_once(':').or(packed)?;
    Some(format!("{sign}{hours:0>2}:{minutes}"))
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Datetime { date: Some(self.date), time: Some(self.time), offset: Some(self.offset) }.fmt(f)
    }
}

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Moment> for String {
    fn from(moment: Moment) -> Self {
        moment.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::super::Place;
    use super::*;

    /// The azimuths and true elevations are from pvlib's Solar Position Algorithm.
    #[test]
    fn the_sun_is_within_a_twentieth_of_a_degree() {
        for (time, [latitude, longitude], [azimuth, elevation]) in [
            ("2027-06-21T07:00+02:00", [42.6669, 1.3978], [63.532_f64, 6.084]),
            ("2027-12-21T12:00Z", [51.48, 0.0], [180.492, 15.081]),
            ("1990-03-05T16:45:30-07:00", [39.74, -105.18], [251.282, 12.544]),
            ("2050-09-30T06:10+12:45", [-43.95, -176.55], [93.911, -0.183]),
            ("2024-02-29T23:59Z", [78.2, 15.6], [12.883, -19.004]),
            ("1955-01-15T05:20+05:30", [-77.85, 166.67], [20.147, 32.788]),
            ("2000-01-01T12:00Z", [-20.0, 30.0], [258.309, 62.729]),
        ] {
            let sun =
                Place { latitude, longitude }.planet_from_level().transpose() * time.parse::<Moment>().unwrap().sun();
            let found = DVec2::new(sun.x.atan2(-sun.z).to_degrees().rem_euclid(360.0), sun.y.asin().to_degrees());
            assert!(found.abs_diff_eq(DVec2::new(azimuth, elevation), 0.05), "{time}: {found}");
        }
    }

    #[test]
    fn times_are_read_as_people_write_them_and_need_a_zone() {
        let days = |text: &str| text.parse::<Moment>().map(Moment::days_since_2000);
        for text in ["2027-06-21t05:00:00z", " 2027-06-21 7:00 +0200", "2027-06-21 07:00 UTC+2", "2027-06-21 05:00 UTC"]
        {
            assert!((days(text).unwrap() - days(EXAMPLE).unwrap()).abs() < 1e-9, "{text}");
        }
        assert_eq!(EXAMPLE.parse::<Moment>().unwrap().to_string(), EXAMPLE);
        assert!(days("2027-06-21T07:00").unwrap_err().contains("time zone"));
        for text in [
            "",
            "noon",
            "2027-06-21",
            "2027-02-30T07:00Z",
            "2027-06-21T25:00Z",
            "2027-06-21T07:00+é",
            "21/06/2027 07:00Z",
        ] {
            assert!(days(text).unwrap_err().contains(EXAMPLE), "{text}");
        }
    }
}
