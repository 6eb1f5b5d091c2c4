//! The gRPC edge of approvals.

use std::sync::Arc;

use guildhall_proto::tools::approval_service_server::ApprovalService;
use guildhall_proto::tools::*;
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::tools::approvals;
use tonic::{Request, Response, Status};

use super::{decide, grants, records};
use crate::toolbox::Toolbox;

const OPERATOR: &str = "operator";

type Reply<T> = Result<Response<T>, Status>;

pub struct Approvals(pub Arc<Toolbox>);

#[tonic::async_trait]
impl ApprovalService for Approvals {
    async fn list_approvals(&self, request: Request<ListApprovalsRequest>) -> Reply<ListApprovalsResponse> {
        let asked = request.into_inner();
        let page = approvals::page(
            &self.0.store,
            asked.include_decided,
            PageLimits::USUAL.size(asked.page_size),
            &asked.page_token,
        );
        let (approvals, next_page_token) = page.await.map_err(store_status)?;
        Ok(Response::new(ListApprovalsResponse { approvals, next_page_token }))
    }

    async fn get_approval(&self, request: Request<GetApprovalRequest>) -> Reply<GetApprovalResponse> {
        let approval = records::load(&self.0.store, &request.get_ref().id).await?;
        Ok(Response::new(GetApprovalResponse { approval: Some(approval) }))
    }

    async fn decide_approval(&self, request: Request<DecideApprovalRequest>) -> Reply<DecideApprovalResponse> {
        require_operator(&request)?;
        let approval = decide::decide_now(&self.0.store, OPERATOR, request.get_ref()).await?;
        Ok(Response::new(DecideApprovalResponse { approval: Some(approval) }))
    }

    async fn list_grants(&self, _: Request<ListGrantsRequest>) -> Reply<ListGrantsResponse> {
        Ok(Response::new(ListGrantsResponse { grants: grants::list(&self.0.store).await.map_err(store_status)? }))
    }

    async fn revoke_grant(&self, request: Request<RevokeGrantRequest>) -> Reply<RevokeGrantResponse> {
        require_operator(&request)?;
        grants::revoke(&self.0.store, OPERATOR, &request.get_ref().id).await?;
        Ok(Response::new(RevokeGrantResponse {}))
    }
}
