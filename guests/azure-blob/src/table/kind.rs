//! What a stored integer, float or run of bytes means, and how it is spelled.

use std::fmt::Debug;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use chrono::{DateTime, NaiveDateTime};
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::Result;
use super::cell::{Cell, misfit};

const MILLISECOND: i128 = 1_000_000;
const SECOND: i128 = 1_000 * MILLISECOND;
const DAY: i128 = 86_400 * SECOND;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

/// A `tick` is in nanoseconds.
#[derive(Clone, Copy)]
pub enum Kind {
    Plain,
    Unsigned,
    Text,
    Decimal {
        scale: usize,
    },
    Date,
    Time {
        tick: i128,
    },
    Timestamp {
        tick: i128,
        is_utc: bool,
    },
    /// The timestamp of Spark and Hive: nanoseconds into a Julian day.
    Int96,
    Interval,
    Uuid,
    Float16,
}

impl Kind {
    /// Older files have only a converted type. Newer ones have one too, wherever it can say the same.
    pub fn of(column: &Type) -> Self {
        use ConvertedType as Old;
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLISECOND,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let info = column.get_basic_info();
        match (info.logical_type_ref(), info.converted_type()) {
            _ if column.get_physical_type() == Physical::INT96 => Self::Int96,
            (Some(LogicalType::Timestamp(it)), _) => {
                Self::Timestamp { tick: tick(&it.unit), is_utc: it.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(it)), _) => Self::Time { tick: tick(&it.unit) },
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Float16), _) => Self::Float16,
            (_, Old::UTF8 | Old::ENUM | Old::JSON) => Self::Text,
            (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64) => Self::Unsigned,
            (_, Old::DECIMAL) => Self::Decimal { scale: column.get_scale().try_into().unwrap_or(0) },
            (_, Old::DATE) => Self::Date,
            (_, Old::TIME_MILLIS) => Self::Time { tick: MILLISECOND },
            (_, Old::TIME_MICROS) => Self::Time { tick: 1_000 },
            (_, Old::TIMESTAMP_MILLIS) => Self::Timestamp { tick: MILLISECOND, is_utc: true },
            (_, Old::TIMESTAMP_MICROS) => Self::Timestamp { tick: 1_000, is_utc: true },
            (_, Old::INTERVAL) => Self::Interval,
            _ => Self::Plain,
        }
    }

    pub fn read(self, field: &Field) -> Result<Cell> {
        match (field, self) {
            (Field::Bool(value), _) => Ok(Cell::Literal(value.to_string())),
            (Field::Float(value), _) => Ok(float(*value)),
            (Field::Double(value), _) => Ok(float(*value)),
            (Field::Int(value), Self::Unsigned) => self.integer(value.cast_unsigned().into()),
            (Field::Long(value), Self::Unsigned) => self.integer(value.cast_unsigned().into()),
            (Field::Int(value), _) => self.integer((*value).into()),
            (Field::Long(value), _) => self.integer((*value).into()),
            (Field::Bytes(value), _) => self.bytes(value.data()),
            _ => Err(misfit()),
        }
    }

    fn integer(self, value: i128) -> Result<Cell> {
        Ok(match self {
            Self::Decimal { scale } => decimal(&value.to_string(), scale),
            Self::Date => Cell::Text(format!("{:?}", moment(value * DAY)?.date())),
            Self::Time { tick } if value * tick == DAY => Cell::Text("24:00:00".into()),
            Self::Time { tick } => Cell::Text(format!("{:?}", moment(value * tick)?.time())),
            Self::Timestamp { tick, is_utc } => {
                Cell::Text(format!("{:?}{}", moment(value * tick)?, if is_utc { "Z" } else { "" }))
            }
            _ => Cell::Literal(value.to_string()),
        })
    }

    fn bytes(self, bytes: &[u8]) -> Result<Cell> {
        Ok(match self {
            Self::Text => Cell::Text(str::from_utf8(bytes).map_err(|_| "text that is not UTF-8")?.into()),
            Self::Decimal { scale } => decimal(&BigInt::from_signed_bytes_be(bytes).to_string(), scale),
            Self::Int96 => {
                let (nanoseconds, day) = (i64::from_le_bytes(part(bytes, 0)?), i32::from_le_bytes(part(bytes, 8)?));
                let since_1970 = (i128::from(day) - JULIAN_DAY_OF_1970) * DAY + i128::from(nanoseconds);
                Self::Timestamp { tick: 1, is_utc: true }.integer(since_1970)?
            }
            Self::Interval => {
                let number = |start| part(bytes, start).map(u32::from_le_bytes);
                let (months, days, milliseconds) = (number(0)?, number(4)?, number(8)?);
                Cell::Text(format!("P{months}M{days}DT{}.{:03}S", milliseconds / 1_000, milliseconds % 1_000))
            }
            Self::Uuid => Cell::Text(uuid::Uuid::from_bytes(part(bytes, 0)?).to_string()),
            Self::Float16 => float(half::f16::from_le_bytes(part(bytes, 0)?).to_f32()),
            _ => Cell::Text(BASE64.encode(bytes)),
        })
    }
}

fn part<const N: usize>(bytes: &[u8], start: usize) -> Result<[u8; N]> {
    bytes.get(start..).and_then(<[u8]>::first_chunk).copied().ok_or_else(misfit)
}

/// JSON has no number for what is not finite.
fn float(value: impl Into<f64> + Debug + Copy) -> Cell {
    match value.into() {
        f64::INFINITY => Cell::Text("Infinity".into()),
        f64::NEG_INFINITY => Cell::Text("-Infinity".into()),
        wide if wide.is_nan() => Cell::Text("NaN".into()),
        _ => Cell::Literal(format!("{value:?}")),
    }
}

fn decimal(unscaled: &str, scale: usize) -> Cell {
    let (sign, digits) = unscaled.strip_prefix('-').map_or(("", unscaled), |digits| ("-", digits));
    let digits = "0".repeat((scale + 1).saturating_sub(digits.len())) + digits;
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    Cell::Literal(format!("{sign}{whole}{}{fraction}", if scale == 0 { "" } else { "." }))
}

/// Its `Debug` form is ISO 8601, with 0, 3, 6 or 9 digits of a second.
fn moment(since_1970: i128) -> Result<NaiveDateTime> {
    let (seconds, nanoseconds) = (i64::try_from(since_1970.div_euclid(SECOND)), since_1970.rem_euclid(SECOND) as u32);
    let moment = seconds.ok().and_then(|seconds| DateTime::from_timestamp(seconds, nanoseconds));
    Ok(moment.ok_or("a date that is more than 260,000 years away")?.naive_utc())
}
