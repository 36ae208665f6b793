//! Has `parquet` read a row group's pages by the [raw schema](super::raw_schema).

use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::CompressionCodec;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::PageReader;
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::reader::RowGroupReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::record::reader::RowIter;
use parquet::schema::types::{SchemaDescPtr, Type};

use super::zstd::ZstdPages;

pub struct RawRowGroup<'a> {
    file: &'a Arc<Bytes>,
    /// Says where the pages are.
    stored: &'a RowGroupMetaData,
    /// Says how to read them.
    raw: RowGroupMetaData,
}

impl<'a> RawRowGroup<'a> {
    pub fn new(file: &'a Arc<Bytes>, stored: &'a RowGroupMetaData, raw_schema: &SchemaDescPtr) -> super::Result<Self> {
        for column in stored.columns() {
            if let codec @ (CompressionCodec::BROTLI | CompressionCodec::LZO) = column.compression_codec() {
                return Err(format!(
                    "it is compressed with {codec:?}, which is not supported. Export it with Snappy, gzip, zstd or LZ4"
                ));
            }
        }
        let columns = raw_schema.columns().iter().map(|column| ColumnChunkMetaData::builder(column.clone()).build());
        let raw = RowGroupMetaData::builder(raw_schema.clone()).set_num_rows(stored.num_rows());
        let raw = columns.collect::<Result<_>>().and_then(|columns| raw.set_column_metadata(columns).build());
        Ok(Self { file, stored, raw: raw.map_err(super::damaged)? })
    }
}

impl RowGroupReader for RawRowGroup<'_> {
    fn metadata(&self) -> &RowGroupMetaData {
        &self.raw
    }

    fn num_columns(&self) -> usize {
        self.raw.num_columns()
    }

    fn get_column_page_reader(&self, index: usize) -> Result<Box<dyn PageReader>> {
        let (column, rows) = (self.stored.column(index), self.stored.num_rows().try_into()?);
        let pages = |column| SerializedPageReader::new(self.file.clone(), column, rows, None);
        if column.compression_codec() != CompressionCodec::ZSTD {
            return Ok(Box::new(pages(column)?));
        }
        let as_stored = column.clone().into_builder().set_compression_codec(CompressionCodec::UNCOMPRESSED).build()?;
        Ok(Box::new(ZstdPages(pages(&as_stored)?)))
    }

    fn get_column_bloom_filter(&self, _: usize) -> Option<&Sbbf> {
        None
    }

    fn get_row_iter(&self, projection: Option<Type>) -> Result<RowIter<'_>> {
        RowIter::from_row_group(projection, self)
    }
}
