//! `ConfigService`.

use guildhall_config::{Document, json_schema};
use guildhall_proto::router::config_service_server::ConfigService;
use guildhall_proto::router::{
    ChangeOptions, ConfigFinding, DiffConfigRequest, DiffConfigResponse, GetConfigRequest, GetConfigResponse,
    GetConfigSchemaRequest, GetConfigSchemaResponse, GetConfigStatusRequest, GetConfigStatusResponse,
    ListConfigVersionsRequest, ListConfigVersionsResponse, ListKeysRequest, ListKeysResponse, PatchConfigRequest,
    PatchConfigResponse, ReplaceConfigRequest, ReplaceConfigResponse, RollbackConfigRequest, RollbackConfigResponse,
    SetKeysRequest, SetKeysResponse,
};
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::{require_operator, store_status};
use tonic::{Request, Response, Status};

use super::edit::{self, Edit};
use super::{VersionError, Versions, blocking, history, keys, read_key};
use crate::lint;

const PAGES: PageLimits = PageLimits { default: 20, max: 100 };
const MAX_WARNINGS: usize = 1000;
const MAX_PATH_BYTES: usize = 1024;

type Answer<T> = Result<Response<T>, Status>;

impl From<VersionError> for Status {
    fn from(error: VersionError) -> Self {
        let message = error.to_string();
        match error {
            VersionError::Stale { .. } | VersionError::Overtaken => Self::aborted(message),
            VersionError::NoVersion(_) | VersionError::NothingEarlier | VersionError::NoKey { .. } => {
                Self::not_found(message)
            }
            VersionError::Invalid(_) => Self::failed_precondition(message),
            VersionError::File { .. } | VersionError::Interrupted(_) => Self::internal(message),
            VersionError::Store(error) => store_status(error),
        }
    }
}

#[tonic::async_trait]
impl ConfigService for Versions {
    async fn get_config(&self, request: Request<GetConfigRequest>) -> Answer<GetConfigResponse> {
        let GetConfigRequest { path, version } = request.into_inner();
        if path.len() > MAX_PATH_BYTES {
            return Err(Status::invalid_argument(format!("a config path has at most {MAX_PATH_BYTES} bytes")));
        }
        let version = self.stored(version).await?;
        let value_json = read_key(&version.text, &path)?.to_string();
        let text = if path.is_empty() { version.text } else { String::new() };
        Ok(Response::new(GetConfigResponse { version: version.number, value_json, text }))
    }

    async fn get_config_status(&self, _: Request<GetConfigStatusRequest>) -> Answer<GetConfigStatusResponse> {
        let (newest, env, file) = (self.stored(0).await?, self.env.clone(), self.file.clone());
        let lint = move || {
            Ok(Document::parse(&newest.text, &env)
                .map(|it| lint::lint(&it, &file.workflow_agents()))
                .unwrap_or_default())
        };
        Ok(Response::new(GetConfigStatusResponse {
            version: newest.number,
            create_time: newest.create_time,
            warnings: blocking(lint).await?.iter().take(MAX_WARNINGS).map(ConfigFinding::from).collect(),
            refusal: self.refusal().await.map_err(store_status)?,
        }))
    }

    async fn get_config_schema(&self, _: Request<GetConfigSchemaRequest>) -> Answer<GetConfigSchemaResponse> {
        Ok(Response::new(GetConfigSchemaResponse { schema_json: json_schema().to_string() }))
    }

    async fn patch_config(&self, request: Request<PatchConfigRequest>) -> Answer<PatchConfigResponse> {
        let options = request.get_ref().options.clone().unwrap_or_default();
        // A service patches only for an agent, whose call an owner has approved.
        if options.agent_id.is_empty() {
            require_operator(&request)?;
        }
        let change = edit::apply(self, Edit::Patch(request.into_inner().patch), options).await?;
        Ok(Response::new(PatchConfigResponse { change: Some(change) }))
    }

    async fn replace_config(&self, request: Request<ReplaceConfigRequest>) -> Answer<ReplaceConfigResponse> {
        require_operator(&request)?;
        let ReplaceConfigRequest { text, options } = request.into_inner();
        let change = edit::apply(self, Edit::Replace(text), options.unwrap_or_default()).await?;
        Ok(Response::new(ReplaceConfigResponse { change: Some(change) }))
    }

    async fn list_keys(&self, request: Request<ListKeysRequest>) -> Answer<ListKeysResponse> {
        require_operator(&request)?;
        Ok(Response::new(ListKeysResponse { keys: keys::list(self).await? }))
    }

    async fn set_keys(&self, request: Request<SetKeysRequest>) -> Answer<SetKeysResponse> {
        require_operator(&request)?;
        keys::set(self, request.into_inner().keys).await?;
        Ok(Response::new(SetKeysResponse {}))
    }

    async fn rollback_config(&self, request: Request<RollbackConfigRequest>) -> Answer<RollbackConfigResponse> {
        require_operator(&request)?;
        let RollbackConfigRequest { version, options } = request.into_inner();
        // A rollback needs no confirmation: that version has served before, and it is the way out of a bad change.
        let options = ChangeOptions { confirmed: true, ..options.unwrap_or_default() };
        let change = edit::apply(self, Edit::Rollback(version), options).await?;
        Ok(Response::new(RollbackConfigResponse { change: Some(change) }))
    }

    async fn list_config_versions(
        &self,
        request: Request<ListConfigVersionsRequest>,
    ) -> Answer<ListConfigVersionsResponse> {
        let ListConfigVersionsRequest { page_size, page_token } = request.into_inner();
        let first = match page_token.as_str() {
            "" => self.store.config_number().await.map_err(store_status)?,
            token => token.parse().map_err(|_| paging::bad_token())?,
        };
        let count = PAGES.size(page_size);
        let (versions, has_more) = history::summaries(self, first, count).await?;
        let next_page_token =
            versions.last().filter(|_| has_more).map(|last| (last.number - 1).to_string()).unwrap_or_default();
        Ok(Response::new(ListConfigVersionsResponse { versions, next_page_token }))
    }

    async fn diff_config(&self, request: Request<DiffConfigRequest>) -> Answer<DiffConfigResponse> {
        let DiffConfigRequest { from_version, to_version } = request.into_inner();
        Ok(Response::new(history::diff(self, from_version, to_version).await?))
    }
}
