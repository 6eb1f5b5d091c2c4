//! The folder or bucket that holds a team's objects.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};
use guildhall_config::{Env, Home};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};

use super::{ObjectSource, seal};
use crate::StoreError;
use crate::prefix::Prefix;

const URL_VARIABLE: &str = "GUILDHALL_OBJECTS_URL";
const RETRIES: usize = 3;
/// Under the deadline of a call between services.
const RETRY_TIME: Duration = Duration::from_secs(15);

/// One team's objects. Cheap to clone.
#[derive(Clone)]
pub struct Objects {
    backend: Arc<dyn ObjectStore>,
    location: String,
    folder: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    pub name: String,
    pub bytes: u64,
}

impl Objects {
    /// The place that `GUILDHALL_OBJECTS_URL` names, or else `data/objects` in the home. Nothing is read or written yet.
    pub fn open(home: &Home, env: &Env) -> Result<Self, StoreError> {
        let (url, namespace) = (env.get(URL_VARIABLE), env.namespace());
        Prefix::new(&namespace)?;
        match url.as_deref().map(|url| url.split_once("://").unwrap_or(("file", url))) {
            None => Self::in_folder(home.objects().join(namespace)),
            Some(("file", folder)) => Self::in_folder(home.root().join(folder).join(namespace)),
            Some(("s3", place)) => Self::in_bucket(&format!("{}/{namespace}", place.trim_end_matches('/')), env),
            Some((scheme, _)) => Err(bad_url(format!("{scheme}:// is not known"))),
        }
    }

    pub(crate) fn in_folder(folder: PathBuf) -> Result<Self, StoreError> {
        // Redis forgets a value once it is here, so it must be on the disk first.
        let files = LocalFileSystem::new().with_fsync(true);
        let root = Path::from_absolute_path(&folder).map_err(bad_url)?;
        let (backend, location) = (Arc::new(PrefixStore::new(files, root)), folder.display().to_string());
        Ok(Self { backend, location, folder: Some(folder) })
    }

    /// It takes the `AWS_*` variables that AWS's own tools take.
    fn in_bucket(place: &str, env: &Env) -> Result<Self, StoreError> {
        let (bucket, prefix) = place.split_once('/').unwrap_or_default();
        let retry = RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_TIME, ..RetryConfig::default() };
        let mut builder = AmazonS3Builder::new().with_retry(retry);
        for name in env.names().into_iter().filter(|name| name.starts_with("AWS_")) {
            if let (Ok(setting), Some(value)) = (name.to_lowercase().parse(), env.get(&name)) {
                // An owner who names a plain HTTP endpoint has asked for plain HTTP.
                builder = if value.starts_with("http://") { builder.with_allow_http(true) } else { builder };
                builder = builder.with_config(setting, value);
            }
        }
        let bucket = builder.with_bucket_name(bucket).build().map_err(bad_url)?;
        let backend = Arc::new(PrefixStore::new(bucket, Path::parse(prefix).map_err(bad_url)?));
        Ok(Self { backend, location: format!("s3://{place}"), folder: None })
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    /// `None` for a bucket.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.folder.as_deref()
    }

    pub async fn put(&self, name: &str, content: Vec<u8>) -> Result<(), StoreError> {
        self.backend.put(&path(name)?, content.into()).await.map(drop).map_err(failed)
    }

    pub(crate) async fn put_values(&self, name: &str, values: Vec<Vec<u8>>) -> Result<(), StoreError> {
        let sealed = tokio::task::spawn_blocking(move || seal(values)).await.map_err(failed)??;
        self.put(name, sealed).await
    }

    /// The objects in one folder, or all, in no order.
    pub fn list(&self, folder: Option<&str>) -> BoxStream<'static, Result<Listed, StoreError>> {
        match folder.map(path).transpose() {
            Err(error) => stream::iter([Err(error)]).boxed(),
            Ok(folder) => {
                let listed = self.backend.list(folder.as_ref()).map_err(failed);
                listed.map_ok(|object| Listed { name: object.location.into(), bytes: object.size }).boxed()
            }
        }
    }

    /// An object that is gone already is no error.
    pub async fn delete(&self, names: Vec<String>) -> Result<(), StoreError> {
        let paths = names.iter().map(|name| path(name)).collect::<Result<Vec<_>, _>>()?;
        let mut deleted = self.backend.delete_stream(stream::iter(paths).map(Ok).boxed());
        while let Some(outcome) = deleted.next().await {
            unless_missing(outcome)?;
        }
        Ok(())
    }

    /// Deletes all in a folder, and says how many objects there were.
    pub(crate) async fn delete_folder(&self, name: &str) -> Result<usize, StoreError> {
        let names: Vec<String> = self.list(Some(name)).map_ok(|object| object.name).try_collect().await?;
        let count = names.len();
        self.delete(names).await?;
        // A write that was cut off leaves a file that is not listed.
        match self.folder.as_ref().map(|folder| std::fs::remove_dir_all(folder.join(name))) {
            Some(Err(error)) if error.kind() != std::io::ErrorKind::NotFound => Err(failed(error)),
            _ => Ok(count),
        }
    }
}

impl ObjectSource for Objects {
    fn get<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Bytes>, StoreError>> {
        Box::pin(async move {
            let path = path(name)?;
            unless_missing(async { self.backend.get(&path).await?.bytes().await }.await)
        })
    }
}

fn path(name: &str) -> Result<Path, StoreError> {
    Path::parse(name).map_err(failed)
}

fn unless_missing<T>(outcome: object_store::Result<T>) -> Result<Option<T>, StoreError> {
    match outcome {
        // S3 answers 404 for a bucket that does not exist too, and that is a wrong setting and no loss.
        Err(error @ object_store::Error::NotFound { .. }) if !error.to_string().contains("NoSuchBucket") => Ok(None),
        outcome => outcome.map(Some).map_err(failed),
    }
}

fn failed(cause: impl ToString) -> StoreError {
    StoreError::Objects(cause.to_string())
}

fn bad_url(cause: impl ToString) -> StoreError {
    StoreError::BadObjectsUrl(cause.to_string())
}
