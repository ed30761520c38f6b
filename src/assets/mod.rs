//! Files and images that a stack needs in S3 or ECR, whichever kind of source listed them.

mod artifact;
mod asset;
mod bundle;
mod image;
pub mod package;
mod packed;
mod publish;
#[cfg(all(test, unix))]
mod tests;

pub use artifact::Artifact;
pub use asset::{
    Asset, Destination, Executable, FileSource, ImageSource, Source, StoreKind, file_at, fill_placeholders,
};
pub use bundle::{Bundle, Packing};
pub use image::BuildOptions;
pub use packed::{PackedAsset, pack, unpack};
pub use publish::{Publisher, asset_permissions, how_to_bootstrap, image_id, resolve, unpublished};
