//! How a value is held in Redis: as it is, compressed, or as the name of the object that it was moved to.

use std::cell::RefCell;

use bytes::Bytes;
use guildhall_proto::common::{ObjectSlice, PackedValue};
use prost::Message;
use zstd::bulk::{Compressor, Decompressor};

use crate::{Store, StoreError};

/// A value of this size is compressed, and is worth moving out of Redis.
pub(crate) const LONG: usize = 1024;
/// Begins a [`PackedValue`].
const MARK: u8 = 0;
/// A turn waits for this, so it is the quickest of the usual levels.
const LEVEL: i32 = 1;
/// Redis takes no longer value.
const MAX_BYTES: usize = 512 << 20;

thread_local! {
    // Setting one of these up takes longer than packing a short value.
    static COMPRESSOR: RefCell<Option<Compressor<'static>>> = RefCell::new(Compressor::new(LEVEL).ok());
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(crate) fn pack_message(message: &impl Message) -> Vec<u8> {
    pack(message.encode_to_vec())
}

/// Compresses a protobuf message or a JSON text, if it is long.
pub(crate) fn pack(value: Vec<u8>) -> Vec<u8> {
    match (value.len() >= LONG).then(|| compress(&value)) {
        Some(Ok(compressed)) => mark(&PackedValue { compressed, ..PackedValue::default() }),
        _ => value,
    }
}

pub(crate) fn compress(value: &[u8]) -> std::io::Result<Vec<u8>> {
    COMPRESSOR.with_borrow_mut(|compressor| compressor.as_mut().ok_or(std::io::ErrorKind::OutOfMemory)?.compress(value))
}

pub(crate) fn mark(packed: &PackedValue) -> Vec<u8> {
    let mut stored = Vec::with_capacity(1 + packed.encoded_len());
    stored.push(MARK);
    packed.encode_raw(&mut stored);
    stored
}

/// What Redis holds in place of values that were moved.
pub(crate) fn stub(slice: ObjectSlice) -> Vec<u8> {
    mark(&PackedValue { moved: Some(slice), ..PackedValue::default() })
}

/// `None` for a value that is stored as it is.
pub(crate) fn packing(stored: &[u8]) -> Result<Option<PackedValue>, StoreError> {
    Ok(stored.strip_prefix(&[MARK]).map(PackedValue::decode).transpose()?)
}

/// Where a value is now, if it has left Redis.
pub(crate) fn moved_to(stored: &[u8]) -> Option<ObjectSlice> {
    // This spares a copy of every compressed value, since a stub is short.
    packing(stored.get(..stored.len().min(LONG))?).ok()??.moved
}

/// Whether a stored value was compressed, or is long and of format 1.
pub(crate) fn is_worth_moving(stored: &[u8]) -> bool {
    (stored.first() == Some(&MARK) || stored.len() >= LONG) && moved_to(stored).is_none()
}

pub(crate) fn decompress(compressed: &[u8]) -> Result<Vec<u8>, StoreError> {
    let size = zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().unwrap_or(0);
    let decompressed = DECOMPRESSOR.with_borrow_mut(|it| it.decompress(compressed, (size as usize).min(MAX_BYTES)));
    decompressed.map_err(StoreError::Compression)
}

/// Reads a message that has not left Redis.
pub(crate) fn decode<M: Message + Default>(stored: &[u8]) -> Result<M, StoreError> {
    Ok(match packing(stored)? {
        Some(packed) => M::decode(decompress(&packed.compressed)?.as_slice())?,
        None => M::decode(stored)?,
    })
}

impl Store {
    /// A value as Redis held it before it was moved. `None` if its object is gone.
    async fn fetch(&self, stored: Vec<u8>) -> Result<Option<Bytes>, StoreError> {
        match moved_to(&stored) {
            Some(slice) => Ok(self.objects.values(&slice).await?.into_iter().next()),
            None => Ok(Some(stored.into())),
        }
    }

    /// Reads a message, wherever it is.
    pub(crate) async fn unpack_message<M: Message + Default>(
        &self,
        stored: Option<Vec<u8>>,
    ) -> Result<Option<M>, StoreError> {
        let Some(stored) = stored else { return Ok(None) };
        self.fetch(stored).await?.map(|stored| decode(&stored)).transpose()
    }

    /// Reads a text, wherever it is.
    pub(crate) async fn unpack_text(&self, stored: Option<Vec<u8>>) -> Result<Option<String>, StoreError> {
        let Some(stored) = stored else { return Ok(None) };
        let Some(stored) = self.fetch(stored).await? else { return Ok(None) };
        let text = packing(&stored)?.map_or_else(|| Ok(stored.to_vec()), |packed| decompress(&packed.compressed))?;
        Ok(Some(String::from_utf8_lossy(&text).into_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_value_shrinks_and_a_short_one_stays_as_format_1_has_it() {
        let (short, long) = ("안녕".to_owned(), "안녕 ".repeat(1000));
        assert_eq!(pack_message(&short), short.encode_to_vec());
        assert!(pack_message(&long).len() < 100);
        for text in [String::new(), short, long] {
            assert_eq!(decode::<String>(&pack_message(&text)).unwrap(), text);
            assert_eq!(is_worth_moving(&pack_message(&text)), text.len() > LONG);
        }
    }
}
