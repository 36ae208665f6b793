//! Decompresses zstd pages in pure Rust, where `parquet` would use the C library.

use std::io::Read;

use bytes::Bytes;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::serialized_reader::SerializedPageReader;
use ruzstd::decoding::StreamingDecoder;

/// Wraps a reader that takes the pages to be uncompressed, and so hands them over as they are stored.
pub struct ZstdPages(pub SerializedPageReader<Bytes>);

impl PageReader for ZstdPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.0.get_next_page()?;
        match &mut page {
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => *buf = decompress(buf, 0)?,
            Some(Page::DataPageV2 { buf, is_compressed: true, def_levels_byte_len, rep_levels_byte_len, .. }) => {
                *buf = decompress(buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)?;
            }
            Some(Page::DataPageV2 { .. }) | None => {}
        }
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for ZstdPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// The first `plain` bytes of the page are not compressed.
fn decompress(page: &[u8], plain: usize) -> Result<Bytes> {
    let (plain, mut frames) = page.split_at_checked(plain).ok_or(ParquetError::EOF("in a page's levels".into()))?;
    let mut bytes = plain.to_vec();
    while !frames.is_empty() {
        let mut frame = StreamingDecoder::new(&mut frames).map_err(|error| ParquetError::General(error.to_string()))?;
        frame.read_to_end(&mut bytes)?;
    }
    Ok(bytes.into())
}
