//! Converts a Parquet file to CSV or JSON.

mod cell;
mod kind;
mod raw_schema;
mod row_group;
mod zstd;

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::record::reader::TreeBuilder;

use cell::{Cell, Shape};
use row_group::RawRowGroup;

/// The host's limit for a file. Stopping there keeps a well-compressed blob from filling the memory.
const LARGEST_OUTPUT: usize = 16 << 20;

/// The error completes the sentence "The blob cannot be converted: ...".
type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub enum Format {
    Csv,
    Json,
}

pub struct Table {
    pub bytes: Vec<u8>,
    pub rows: usize,
}

pub fn convert(file: Vec<u8>, format: Format) -> Result<Table> {
    let file = Arc::new(Bytes::from(file));
    let metadata = read_metadata(&file)?;
    let columns = metadata.file_metadata().schema().get_fields();
    let shapes: Vec<Shape> = columns.iter().map(|column| Shape::of(column)).collect();
    let raw_schema = raw_schema::of(metadata.file_metadata().schema()).map_err(damaged)?;

    let mut output = Output::start(format, columns.iter().map(|column| column.name()))?;
    let mut rows = 0;
    for group in metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
        let group = RawRowGroup::new(&file, group, &raw_schema)?;
        for row in TreeBuilder::new().as_iter(raw_schema.clone(), &group).map_err(damaged)? {
            let row = row.map_err(damaged)?;
            rows += 1;
            let cells = row.get_column_iter().zip(&shapes).map(|((name, field), shape)| {
                let cell = shape.read(field).map_err(|why| format!("in row {rows}, the column `{name}` has {why}"))?;
                Ok((name.clone(), cell))
            });
            output.add(cells.collect::<Result<_>>()?)?;
        }
    }
    Ok(Table { bytes: output.finish()?, rows })
}

fn read_metadata(file: &Bytes) -> Result<ParquetMetaData> {
    if file.ends_with(b"PARE") {
        return Err("it is an encrypted Parquet file. Export it without encryption".into());
    }
    if !file.starts_with(b"PAR1") {
        return Err("it is not a Parquet file".into());
    }
    let metadata = ParquetMetaDataReader::new().parse_and_finish(file).map_err(damaged)?;
    // `parquet` finds columns by name, and would give both the values of one.
    let mut paths = BTreeSet::new();
    let columns = metadata.file_metadata().schema_descr().columns();
    if let Some(column) = columns.iter().find(|column| !paths.insert(column.path().parts())) {
        return Err(format!("it has two columns named `{}`. Rename one", column.path().string()));
    }
    Ok(metadata)
}

fn damaged(error: ParquetError) -> String {
    format!("it is damaged or cut short ({error})")
}

enum Output {
    Csv(Box<csv::Writer<Vec<u8>>>),
    /// A list with one row a line.
    Json(Vec<u8>),
}

impl Output {
    fn start<'a>(format: Format, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        Ok(match format {
            Format::Csv => {
                let mut writer = csv::Writer::from_writer(Vec::new());
                writer.write_record(names).map_err(|error| error.to_string())?;
                Self::Csv(Box::new(writer))
            }
            Format::Json => Self::Json(b"[".into()),
        })
    }

    fn add(&mut self, row: Vec<(String, Cell)>) -> Result<()> {
        let size = match self {
            Self::Csv(writer) => {
                let texts = row.into_iter().map(|(_, cell)| cell.into_text());
                writer.write_record(texts).map_err(|error| error.to_string())?;
                writer.get_ref().len()
            }
            Self::Json(bytes) => {
                bytes.extend(if bytes == b"[" { "\n" } else { ",\n" }.as_bytes());
                bytes.extend(Cell::Object(row).into_text().as_bytes());
                bytes.len()
            }
        };
        if size > LARGEST_OUTPUT {
            let limit = LARGEST_OUTPUT >> 20;
            return Err(format!("the document would be over {limit} MiB, the limit for a file. Split the blob"));
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<u8>> {
        match self {
            Self::Csv(writer) => writer.into_inner().map_err(|error| error.to_string()),
            Self::Json(mut bytes) => {
                bytes.extend(b"\n]\n");
                Ok(bytes)
            }
        }
    }
}
