//! The gRPC edge for the team's space, and for the other services' reads of objects.

use futures::stream::{self, BoxStream, StreamExt};
use guildhall_proto::memory::storage_service_server::StorageService;
use guildhall_proto::memory::{
    CheckStorageRequest, CheckStorageResponse, GetStorageRequest, GetStorageResponse, PruneStorageRequest,
    PruneStorageResponse, ReadObjectRequest, ReadObjectResponse,
};
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::objects::ObjectSource;
use tonic::{Request, Response, Status};

use super::Reply;
use crate::storage::Storage;

const PIECE_BYTES: usize = 1 << 20;

#[tonic::async_trait]
impl StorageService for Storage {
    type ReadObjectStream = BoxStream<'static, Result<ReadObjectResponse, Status>>;

    async fn get_storage(&self, _: Request<GetStorageRequest>) -> Reply<GetStorageResponse> {
        Ok(Response::new(self.status().await?))
    }

    async fn check_storage(&self, _: Request<CheckStorageRequest>) -> Reply<CheckStorageResponse> {
        Ok(Response::new(CheckStorageResponse { problems: self.problems().await.map_err(store_status)? }))
    }

    async fn prune_storage(&self, request: Request<PruneStorageRequest>) -> Reply<PruneStorageResponse> {
        require_operator(&request)?;
        Ok(Response::new(self.prune().await?))
    }

    async fn read_object(&self, request: Request<ReadObjectRequest>) -> Reply<Self::ReadObjectStream> {
        let name = &request.get_ref().name;
        let object = self.objects().get(name).await.map_err(store_status)?;
        let object = object.ok_or_else(|| Status::not_found(format!("there is no object {name:?}")))?;
        let length = object.len();
        let piece = move |start: usize| {
            Ok(ReadObjectResponse { content: object[start..object.len().min(start + PIECE_BYTES)].to_vec() })
        };
        Ok(Response::new(stream::iter((0..length).step_by(PIECE_BYTES).map(piece)).boxed()))
    }
}
