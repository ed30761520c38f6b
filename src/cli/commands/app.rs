//! What `ls` and `synth` share: running an app, with credentials if there are any.

use crate::assembly::{Bundling, Closure};
use crate::aws::Cloud;
use crate::cli::context::Context;
use crate::cli::screen::Stream;
use crate::engine::Options;
use crate::error::{Diagnostic, Result};
use crate::names::{AccountId, Environment, Region};
use crate::source::{AppStacks, Selection, SourceKind};

pub async fn stacks(
    context: &Context,
    selection: &Selection,
    bundling: Bundling,
    closure: Closure,
) -> Result<AppStacks> {
    if matches!(selection.kind()?, SourceKind::App(_)) {
        match context.connect_for(selection, Options::default()).await {
            Ok(connection) => {
                let environment = connection.accounts.default_environment();
                return selection.app_stacks(&environment, connection.cloud(), bundling, closure).await;
            }
            Err(error) => {
                let warning = Diagnostic::warning(format!("the app runs with no default account or region: {error}"));
                context.screen.diagnose(Stream::Messages, &[warning]);
            }
        }
    }
    let unknown = Environment { account: AccountId::new("unknown-account"), region: Region::new("unknown-region") };
    let assembly = selection.assembly(None, Cloud::Offline, bundling).await?;
    AppStacks::select(assembly, selection.wanted(), closure, &unknown, Cloud::Offline)
}
