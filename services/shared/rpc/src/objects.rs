//! Reading objects through the memory service, which alone needs the folder or the bucket's keys.

use bytes::Bytes;
use futures::future::BoxFuture;
use guildhall_proto::memory::ReadObjectRequest;
use guildhall_store::StoreError;
use guildhall_store::objects::ObjectSource;
use tonic::{Code, Status};

use crate::Clients;

impl ObjectSource for Clients {
    fn get<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<Option<Bytes>, StoreError>> {
        Box::pin(async move {
            let read = async {
                let mut pieces =
                    self.storage().read_object(ReadObjectRequest { name: name.to_owned() }).await?.into_inner();
                let mut object = Vec::new();
                while let Some(piece) = pieces.message().await? {
                    object.extend_from_slice(&piece.content);
                }
                Ok::<_, Status>(object)
            };
            match read.await {
                Ok(object) => Ok(Some(object.into())),
                Err(status) if status.code() == Code::NotFound => Ok(None),
                Err(status) => Err(StoreError::Objects(status.message().to_owned())),
            }
        })
    }
}
