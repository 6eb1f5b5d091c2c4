//! The first step: a template and a language.

use guildhall_proto::memory::AddFilesRequest;
use guildhall_proto::memory::workspace_service_client::WorkspaceServiceClient;
use guildhall_proto::router::{ChangeOptions, ReplaceConfigRequest};
use guildhall_rpc::Role;
use guildhall_text::{Language, say};
use serde_json::json;
use tonic::Status;

use crate::templates::{self, Template};
use crate::{Serving, Setup, warnings_of};

impl Serving {
    /// Whether it is still what a first start wrote, apart from a language.
    pub(crate) fn is_replaceable(&self) -> bool {
        let others = self.text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("\"language\":"));
        let zone = self.config.timezone();
        let template = Template::of_untouched(&others.collect::<String>(), zone.iana_name().unwrap_or_default());
        template.is_some_and(|template| template.name == templates::DEFAULT)
    }

    /// The template that the config still is.
    pub(crate) fn untouched_template(&self) -> Option<Template> {
        Template::of_untouched(&self.text, self.config.timezone().iana_name().unwrap_or_default())
    }
}

impl Setup {
    /// A template replaces only the config that a first start wrote, and only while nobody has changed that.
    pub async fn choose_team(&self, template: Option<&str>, language: Option<Language>) -> Result<(), Status> {
        let serving = self.serving().await?;
        if let Some(name) = template {
            let unknown = || say!(self.language, "template-unknown", name = name, names = templates::NAMES.join(", "));
            let template = Template::named(name).ok_or_else(|| Status::invalid_argument(unknown()))?;
            if serving.is_replaceable() {
                self.install(template, serving.version).await?;
            } else if !template.is_base_of(&serving.config) {
                return Err(Status::failed_precondition(say!(self.language, "template-too-late", name = name)));
            }
        }
        if let Some(language) = language.or(serving.config.language) {
            self.change(&json!({ "language": language.tag() }), Vec::new()).await?;
        }
        Ok(())
    }

    /// The files go first, so that a team with a config is a whole one.
    async fn install(&self, template: Template, base_version: u64) -> Result<(), Status> {
        let files = template.files().into_iter().collect();
        WorkspaceServiceClient::new(self.clients.channel(Role::Memory)).add_files(AddFilesRequest { files }).await?;
        let options = Some(ChangeOptions { base_version, confirmed: true, ..ChangeOptions::default() });
        let request = ReplaceConfigRequest { text: template.config(), options };
        warnings_of(self.config_service().replace_config(request).await?.into_inner().change).map(drop)
    }
}
