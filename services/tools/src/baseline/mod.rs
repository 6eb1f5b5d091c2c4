//! What really changed in an agent's files, whatever changed it: git's view in a repository, and hashes elsewhere.

mod git;
mod history;
mod loose;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use guildhall_proto::common::{FileChange, RepositoryHistory, ToolCall};
use guildhall_proto::tools::baseline_service_server::{BaselineService, BaselineServiceServer};
use guildhall_proto::tools::*;
use guildhall_rpc::store_status;
use guildhall_store::tools::baselines;
use guildhall_workspace::Opened;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};

use self::loose::Walk;
use crate::call::{Call, placeholder_turn};
use crate::text;
use crate::toolbox::Toolbox;

const MAX_CHANGED_FILES: usize = 5000;
const MAX_NEW_REPOSITORIES: usize = 20;
const MAX_DIFF_BYTES: usize = 1 << 20;
const MAX_FILE_DIFF_BYTES: usize = 20_000;

pub struct Baselines(Arc<Toolbox>);

pub fn service(toolbox: Arc<Toolbox>) -> BaselineServiceServer<Baselines> {
    BaselineServiceServer::new(Baselines(toolbox))
}

#[tonic::async_trait]
impl BaselineService for Baselines {
    async fn take_baseline(
        &self,
        request: Request<TakeBaselineRequest>,
    ) -> Result<Response<TakeBaselineResponse>, Status> {
        let (request, store) = (request.into_inner(), &self.0.store);
        let id = request.id.clone();
        if !baselines::exists(store, &id).await.map_err(store_status)? {
            let baseline = take(&self.call(&request)?, request).await?;
            baselines::insert(store, &id, &baseline).await.map_err(store_status)?;
        }
        Ok(Response::new(TakeBaselineResponse {}))
    }

    async fn compare_files(
        &self,
        request: Request<CompareFilesRequest>,
    ) -> Result<Response<CompareFilesResponse>, Status> {
        let CompareFilesRequest { id, written, touched, with_history, commit_ids } = request.into_inner();
        let baseline = baselines::find(&self.0.store, &id).await.map_err(store_status)?;
        let baseline = baseline.ok_or_else(|| Status::not_found("the files were not noted before the work began"))?;
        let call = self.call(&baseline.request.clone().unwrap_or_default())?;
        let (files, found) = compare(&call, &baseline, written, touched).await?;
        let repositories = if with_history { histories(&call, &baseline, found, &commit_ids).await? } else { vec![] };
        Ok(Response::new(CompareFilesResponse { files, repositories }))
    }

    async fn drop_baseline(
        &self,
        request: Request<DropBaselineRequest>,
    ) -> Result<Response<DropBaselineResponse>, Status> {
        baselines::remove(&self.0.store, &request.get_ref().id).await.map_err(store_status)?;
        Ok(Response::new(DropBaselineResponse {}))
    }
}

impl Baselines {
    fn call(&self, request: &TakeBaselineRequest) -> Result<Call, Status> {
        Call::new(
            &self.0,
            String::new(),
            placeholder_turn(request.agent_id.clone(), request.audience.clone()),
            ToolCall::default(),
        )
    }
}

async fn take(call: &Call, request: TakeBaselineRequest) -> Result<Baseline, Status> {
    let files = call.files();
    let mut walk = Walk::new(&files, None);
    block_in_place(|| walk.everything(&request.paths))?;
    let mut repositories = Vec::new();
    while let Some(path) = walk.repositories.pop_first() {
        match history::state(call, &path).await? {
            Ok(repository) => repositories.push(repository),
            // Without the sandbox or git, a repository is still a folder of files.
            Err(_) => block_in_place(|| walk.as_plain_folder(path))?,
        }
    }
    Ok(Baseline { request: Some(request), files: walk.files.into_values().collect(), repositories })
}

fn unreadable(path: &str, why: &str) -> Status {
    Status::failed_precondition(format!("git can't compare {path}: {why}"))
}

/// `found` names the repositories that are there now. All the commits of one that the baseline lacks are new.
async fn histories(
    call: &Call,
    baseline: &Baseline,
    mut found: BTreeSet<String>,
    ids: &[String],
) -> Result<Vec<RepositoryHistory>, Status> {
    let mut histories = Vec::new();
    for repository in &baseline.repositories {
        found.remove(&repository.path);
        let history = history::since(call, repository, ids).await?;
        histories.push(history.map_err(|why| unreadable(&repository.path, &why))?);
    }
    for path in found.into_iter().take(MAX_NEW_REPOSITORIES) {
        // One that git can't read has been compared as a folder, and confirms no commit.
        let repository = BaselineRepository { path, ..BaselineRepository::default() };
        histories.extend(history::since(call, &repository, ids).await?.ok());
    }
    Ok(histories)
}

/// The files that differ, and the repositories that were found.
async fn compare(
    call: &Call,
    baseline: &Baseline,
    written: Vec<FileChange>,
    touched: Vec<FileChange>,
) -> Result<(Vec<ChangedFile>, BTreeSet<String>), Status> {
    let mut changed: BTreeMap<String, ChangedFile> = BTreeMap::new();
    let mut add = |file: ChangedFile| {
        changed.entry(file.change.as_ref().map(|change| change.path.clone()).unwrap_or_default()).or_insert(file);
    };
    for repository in &baseline.repositories {
        let files = git::changes(call, repository).await?.map_err(|why| unreadable(&repository.path, &why))?;
        files.into_iter().for_each(&mut add);
    }
    let files = call.files();
    let mut walk = Walk::new(&files, Some(baseline));
    block_in_place(|| {
        walk.everything(&baseline.request.clone().unwrap_or_default().paths)?;
        walk.changes(&baseline.files, written).into_iter().for_each(&mut add);
        Ok::<_, Status>(())
    })?;
    if changed.len() > MAX_CHANGED_FILES {
        return Err(Status::failed_precondition(format!("over {MAX_CHANGED_FILES} files changed")));
    }
    block_in_place(|| {
        // Git shows a repository inside another as one changed entry.
        let is_repository =
            |path: &&String| matches!(files.open(path), Ok(Some(Opened::Folder(it))) if it.contains(".git"));
        walk.repositories.extend(changed.keys().filter(is_repository).cloned());
        let is_unseen = |it: &FileChange| !changed.contains_key(&it.path) && !walk.files.contains_key(&it.path);
        for file in loose::still_changed(&files, touched.into_iter().filter(is_unseen)) {
            changed.insert(file.change.clone().unwrap_or_default().path, file);
        }
    });
    let mut room = MAX_DIFF_BYTES;
    let fitted = changed.into_iter().map(|(path, file)| {
        let diff = text::fit(call.settings.redactor.mask_known(file.diff), MAX_FILE_DIFF_BYTES);
        let diff = if diff.is_empty() || diff.len() > room {
            format!("{path} differs; its lines are not shown")
        } else {
            diff
        };
        room = room.saturating_sub(diff.len());
        ChangedFile { diff: format!("{}\n", diff.trim_end_matches('\n')), ..file }
    });
    Ok((fitted.collect(), walk.repositories))
}
