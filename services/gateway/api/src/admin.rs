//! `AdminService`.

use guildhall_proto::common::{ApiToken, TokenRole};
use guildhall_proto::gateway::admin_service_server::{AdminService, AdminServiceServer};
use guildhall_proto::gateway::{
    CreateTokenRequest, CreateTokenResponse, GetStatusRequest, GetStatusResponse, ListLogsRequest, ListLogsResponse,
    ListTokensRequest, ListTokensResponse, QueueStatus, RedisStatus, RevokeTokenRequest, RevokeTokenResponse,
};
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::{require_operator, store_status, token_digest};
use guildhall_store::{Backlog, RedisState, Store, StoreError};
use tonic::{Request, Response, Status};
use uuid::Uuid;

const MAX_TOKENS: usize = 1000;
const MAX_TOKEN_NAME_CHARS: usize = 64;
const LOG_PAGES: PageLimits = PageLimits { default: 100, max: 1000 };

pub struct Admin {
    store: Store,
}

impl Admin {
    pub fn service(store: Store) -> AdminServiceServer<Self> {
        AdminServiceServer::new(Self { store })
    }
}

#[tonic::async_trait]
impl AdminService for Admin {
    async fn get_status(&self, _: Request<GetStatusRequest>) -> Result<Response<GetStatusResponse>, Status> {
        let store = &self.store;
        let (config_version, mut replicas, backlogs, RedisState { version, used_bytes, max_bytes, risks }) =
            tokio::try_join!(store.config_number(), store.replicas(), store.backlogs(), store.redis_state())
                .map_err(store_status)?;
        replicas.sort_by(|one, other| one.name.cmp(&other.name));
        let queues = backlogs.into_iter().filter(|backlog| backlog.depth > 0).map(
            |Backlog { queue, partition, depth, oldest }| QueueStatus {
                queue,
                partition,
                depth,
                oldest_age_seconds: oldest.as_secs_f64(),
            },
        );
        let redis = Some(RedisStatus { version, used_bytes, max_bytes, risks });
        Ok(Response::new(GetStatusResponse { config_version, replicas, queues: queues.collect(), redis }))
    }

    async fn list_logs(&self, request: Request<ListLogsRequest>) -> Result<Response<ListLogsResponse>, Status> {
        require_operator(&request)?;
        let ListLogsRequest { page_size, page_token } = request.into_inner();
        if !page_token.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
            return Err(paging::bad_token());
        }
        let cursor = Some(page_token.as_str()).filter(|cursor| !cursor.is_empty());
        let (mut cursors, lines): (Vec<_>, _) =
            self.store.logs(cursor, LOG_PAGES.size(page_size)).await.map_err(store_status)?.into_iter().unzip();
        Ok(Response::new(ListLogsResponse { lines, next_page_token: cursors.pop().unwrap_or(page_token) }))
    }

    async fn create_token(
        &self,
        request: Request<CreateTokenRequest>,
    ) -> Result<Response<CreateTokenResponse>, Status> {
        require_operator(&request)?;
        let (role, name) = (request.get_ref().role(), request.into_inner().name);
        let plain = name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
        if !plain || !(1..=MAX_TOKEN_NAME_CHARS).contains(&name.chars().count()) {
            return Err(Status::invalid_argument("a token's name has 1 to 64 letters, digits, `-`, `_` and `.`"));
        }
        if role == TokenRole::Unspecified {
            return Err(Status::invalid_argument("a token needs a role: chat, member, operator or bridge"));
        }
        if self.store.api_tokens().await.map_err(store_status)?.len() >= MAX_TOKENS {
            return Err(Status::resource_exhausted("there are 1,000 tokens already; revoke one first"));
        }
        let token = format!("ghl_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let record = ApiToken { name, role: role.into(), create_time: Some(guildhall_proto::now()) };
        match self.store.add_api_token(&token_digest(&token), &record).await {
            Ok(()) => Ok(Response::new(CreateTokenResponse { token })),
            Err(StoreError::Conflict { .. }) => Err(Status::already_exists(format!(
                "a token is already named {}; revoke it, or choose another name",
                record.name
            ))),
            Err(error) => Err(store_status(error)),
        }
    }

    async fn list_tokens(&self, request: Request<ListTokensRequest>) -> Result<Response<ListTokensResponse>, Status> {
        require_operator(&request)?;
        Ok(Response::new(ListTokensResponse { tokens: self.store.api_tokens().await.map_err(store_status)? }))
    }

    async fn revoke_token(
        &self,
        request: Request<RevokeTokenRequest>,
    ) -> Result<Response<RevokeTokenResponse>, Status> {
        require_operator(&request)?;
        if self.store.revoke_api_token(&request.get_ref().name).await.map_err(store_status)? {
            Ok(Response::new(RevokeTokenResponse {}))
        } else {
            Err(Status::not_found("no token has that name; `guildhall token list` shows them"))
        }
    }
}
