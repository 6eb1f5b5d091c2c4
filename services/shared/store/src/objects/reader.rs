//! Reading objects, in any service.

use std::io::Write;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use guildhall_proto::common::{ObjectContent, ObjectSlice};
use moka::sync::Cache;
use prost::Message;
use tracing::warn;

use crate::StoreError;

const CACHE_BYTES: u64 = 64 << 20;
const CACHE_IDLE_TIME: Duration = Duration::from_secs(600);
const LEVEL: i32 = 3;

/// Where a service gets objects from: the object store itself, or the service that uses it.
pub trait ObjectSource: Send + Sync {
    /// `None` if there is no object of this name.
    fn get<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Bytes>, StoreError>>;
}

/// Objects never change, so those that were read lately are kept. A session that has come back reads them every turn.
#[derive(Clone)]
pub(crate) struct ObjectReader {
    source: Option<Arc<dyn ObjectSource>>,
    recent: Arc<LazyLock<Cache<String, Arc<[Bytes]>>>>,
}

impl Default for ObjectReader {
    fn default() -> Self {
        Self { source: None, recent: Arc::new(LazyLock::new(new_cache)) }
    }
}

fn new_cache() -> Cache<String, Arc<[Bytes]>> {
    let weigh = |_: &String, values: &Arc<[Bytes]>| {
        values.iter().map(|value| value.len() + size_of::<Bytes>()).sum::<usize>().try_into().unwrap_or(u32::MAX)
    };
    Cache::builder().max_capacity(CACHE_BYTES).weigher(weigh).time_to_idle(CACHE_IDLE_TIME).build()
}

impl ObjectReader {
    pub fn new(source: Arc<dyn ObjectSource>) -> Self {
        Self { source: Some(source), ..Self::default() }
    }

    /// Empty if the object is gone.
    pub async fn values(&self, slice: &ObjectSlice) -> Result<Vec<Bytes>, StoreError> {
        let all = self.all(&slice.object).await?;
        Ok(all.iter().skip(slice.first as usize).take(slice.count as usize).cloned().collect())
    }

    /// Empty if the object is gone.
    pub fn all<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Arc<[Bytes]>, StoreError>> {
        Box::pin(async move {
            if let Some(values) = self.recent.get(name) {
                return Ok(values);
            }
            let source = self.source.as_ref().ok_or_else(|| StoreError::Objects("none is connected".to_owned()))?;
            // A damaged object will not heal, so it counts as gone. Otherwise its session would never answer again.
            let values: Arc<[Bytes]> = match source.get(name).await?.map(|object| open(&object)) {
                Some(Ok(values)) => values.into_iter().map(Bytes::from).collect(),
                lost => {
                    let cause = lost.and_then(Result::err).map_or("it is missing".to_owned(), |it| it.to_string());
                    warn!(object = name, "an object can't be read, so what it held is left out: {cause}");
                    return Ok(Arc::default());
                }
            };
            self.recent.insert(name.to_owned(), values.clone());
            Ok(values)
        })
    }
}

/// The bytes of an object that holds these values.
pub(crate) fn seal(values: Vec<Vec<u8>>) -> Result<Vec<u8>, StoreError> {
    let compress = || {
        let mut encoder = zstd::Encoder::new(Vec::new(), LEVEL)?;
        let content = ObjectContent { values }.encode_to_vec();
        encoder.include_checksum(true)?;
        encoder.set_pledged_src_size(Some(content.len() as u64))?;
        encoder.write_all(&content)?;
        encoder.finish()
    };
    compress().map_err(StoreError::Compression)
}

pub(crate) fn open(object: &[u8]) -> Result<Vec<Vec<u8>>, StoreError> {
    Ok(ObjectContent::decode(zstd::decode_all(object).map_err(StoreError::Compression)?.as_slice())?.values)
}
