//! Files and images that a stack needs in S3 or ECR, whichever kind of source listed them.

mod artifact;
mod asset;
mod image;
pub mod package;
mod packed;
mod publish;
#[cfg(all(test, unix))]
mod tests;

pub use artifact::Artifact;
pub use asset::{Asset, Destination, Executable, FileSource, ImageSource, Source, file_at, fill_placeholders};
pub use image::BuildOptions;
pub use packed::{PackedAsset, pack, unpack};
pub use publish::{Publisher, asset_permissions, how_to_bootstrap, resolve, unpublished};
