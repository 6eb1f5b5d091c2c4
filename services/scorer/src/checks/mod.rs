//! Claims against facts, and outputs against their contracts.

mod claim;
mod evidence;
mod figures;
mod history;
mod output;
mod quotes;
mod statements;

use guildhall_bounds::apart::{ReadError, Reader};
use guildhall_proto::scorer::check_service_server::{CheckService, CheckServiceServer};
use guildhall_proto::scorer::{
    CheckClaimRequest, CheckClaimResponse, CheckOutputRequest, CheckOutputResponse, Difference,
};
use tonic::{Request, Response, Status};

use crate::service::off_thread;

/// A schema that refers to itself can take exponential time on an output that is nested deep.
pub static OUTPUT_CHECKER: Reader<CheckOutputRequest, CheckOutputResponse> =
    Reader::new("output", |request| output::judge(&request).map_err(|error| error.to_string()));

pub struct Checks;

pub fn service() -> CheckServiceServer<Checks> {
    CheckServiceServer::new(Checks).max_decoding_message_size(guildhall_rpc::MAX_FILE_MESSAGE_BYTES)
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
        match OUTPUT_CHECKER.read(request.get_ref()).await {
            Ok(verdict) => Ok(Response::new(verdict)),
            Err(ReadError::Refused(why)) => Err(Status::invalid_argument(why)),
            Err(error @ ReadError::Unavailable(_)) => Err(Status::unavailable(error.to_string())),
            Err(error @ ReadError::TooCostly(_)) => {
                let differences =
                    vec![difference("schema", "", format!("the output: {error}; make it smaller or flatter"))];
                Ok(Response::new(CheckOutputResponse { differences, ..CheckOutputResponse::default() }))
            }
        }
    }
}

fn difference(code: &str, subject: &str, message: String) -> Difference {
    Difference { code: code.to_owned(), subject: subject.to_owned(), message }
}
