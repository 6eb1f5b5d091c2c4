//! The gRPC edge of signing in.

use std::sync::Arc;

use guildhall_config::nearest;
use guildhall_proto::tools::mcp_service_server::{McpService, McpServiceServer};
use guildhall_proto::tools::{
    AuditEvent, BeginSignInRequest, BeginSignInResponse, FinishSignInRequest, FinishSignInResponse, SignOutRequest,
    SignOutResponse,
};
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::Commit;
use serde_json::json;
use tonic::{Request, Response, Status};

use super::Account;
use super::sign_in::{self, SignInError};
use super::vault::Vault;
use crate::audit;
use crate::toolbox::Toolbox;

type Reply<T> = Result<Response<T>, Status>;

pub struct SignIns(Arc<Toolbox>);

pub fn service(toolbox: Arc<Toolbox>) -> McpServiceServer<SignIns> {
    McpServiceServer::new(SignIns(toolbox))
}

#[tonic::async_trait]
impl McpService for SignIns {
    async fn begin_sign_in(&self, request: Request<BeginSignInRequest>) -> Reply<BeginSignInResponse> {
        require_operator(&request)?;
        let server = &request.get_ref().server;
        let begun = sign_in::begin(&self.account(server).await?).await;
        begun.map(Response::new).map_err(|error| self.status(server, error))
    }

    async fn finish_sign_in(&self, request: Request<FinishSignInRequest>) -> Reply<FinishSignInResponse> {
        require_operator(&request)?;
        let FinishSignInRequest { server, redirected_url } = request.get_ref();
        let finished = sign_in::finish(&self.account(server).await?, redirected_url).await;
        let scopes = finished.map_err(|error| self.status(server, error))?;
        self.record("login", server).await?;
        Ok(Response::new(FinishSignInResponse { scopes }))
    }

    async fn sign_out(&self, request: Request<SignOutRequest>) -> Reply<SignOutResponse> {
        require_operator(&request)?;
        let server = &request.get_ref().server;
        let (account, vault) = (self.account(server).await, Vault::new(&self.0.home, server));
        if matches!((vault.sign_in(), vault.begun()), (Ok(None), Ok(None))) {
            return account.map(|_| Response::new(SignOutResponse::default()));
        }
        let remove = async {
            let locked = vault.lock().await?;
            let stored = vault.sign_in();
            locked.set_begun(None)?;
            locked.set_sign_in(None).map(|()| stored)
        };
        let stored = remove.await.map_err(|error| Status::failed_precondition(error.to_string()))?;
        let revoked = match (stored, account) {
            (Ok(None), _) => return Ok(Response::new(SignOutResponse::default())),
            (Ok(Some(stored)), Ok(account)) => sign_in::revoke(&account, &stored).await,
            (Err(error), _) => Err(error.to_string()),
            (_, Err(status)) => Err(status.message().to_owned()),
        };
        self.record("logout", server).await?;
        Ok(Response::new(SignOutResponse {
            was_signed_in: true,
            not_revoked_because: revoked.err().unwrap_or_default(),
        }))
    }
}

impl SignIns {
    async fn account(&self, server: &str) -> Result<Account, Status> {
        // The operator may have added the server a moment ago.
        self.0.feed.refresh().await.map_err(store_status)?;
        let settings = self.0.settings();
        let servers = &settings.config().tools.mcp;
        let written = servers.get(server).ok_or_else(|| {
            let hint =
                nearest(server, servers.keys().map(String::as_str)).map(|name| format!("; did you mean {name}?"));
            Status::not_found(format!("tools.mcp has no server {server:?}{}", hint.unwrap_or_default()))
        })?;
        Account::of(&self.0.home, &settings, server, written)
            .map_err(|why| Status::failed_precondition(why.to_string()))
    }

    fn status(&self, server: &str, error: SignInError) -> Status {
        match error {
            SignInError::WrongAddress(why) => Status::invalid_argument(format!("that address can't be used: {why}")),
            SignInError::Failed(why) => {
                let why = self.0.settings().redactor.mask_known(why);
                Status::failed_precondition(format!("the sign-in to {server} (tools.mcp.{server}) failed: {why}"))
            }
        }
    }

    async fn record(&self, action: &str, server: &str) -> Result<(), Status> {
        let [kind, actor, action, outcome] = ["mcp", "operator", action, "ok"].map(str::to_owned);
        let (detail, mut commit) = (json!({ "server": server }).to_string(), Commit::new());
        audit::add(&mut commit, AuditEvent { kind, actor, action, outcome, detail, ..AuditEvent::default() });
        commit.run(&self.0.store).await.map_err(store_status)
    }
}
