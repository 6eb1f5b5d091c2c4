//! Claims against facts, and outputs against their contracts.

mod claim;
mod history;
mod output;
mod statements;

use guildhall_proto::scorer::check_service_server::{CheckService, CheckServiceServer};
use guildhall_proto::scorer::{
    CheckClaimRequest, CheckClaimResponse, CheckOutputRequest, CheckOutputResponse, Difference,
};
use tonic::{Request, Response, Status};

use crate::service::off_thread;

pub struct Checks;

pub fn service() -> CheckServiceServer<Checks> {
    CheckServiceServer::new(Checks)
}

#[tonic::async_trait]
impl CheckService for Checks {
    async fn check_claim(&self, request: Request<CheckClaimRequest>) -> Result<Response<CheckClaimResponse>, Status> {
        off_thread(move || Ok(claim::judge(request.get_ref()))).await.map(Response::new)
    }

    async fn check_output(
        &self,
        request: Request<CheckOutputRequest>,
    ) -> Result<Response<CheckOutputResponse>, Status> {
        off_thread(move || {
            output::judge(request.get_ref()).map_err(|error| Status::invalid_argument(error.to_string()))
        })
        .await
        .map(Response::new)
    }
}

fn difference(code: &str, subject: &str, message: String) -> Difference {
    Difference { code: code.to_owned(), subject: subject.to_owned(), message }
}
