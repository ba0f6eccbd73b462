//! Kubernetes' protobuf encoding, read into and written from the JSON that means the same.
//!
//! Follows `k8s.io/apimachinery/pkg/runtime/serializer/protobuf/protobuf.go`.

mod decode;
mod encode;

pub(super) use decode::{decode, json_parts};
pub(crate) use encode::{transcode, watch_frame};

const MAGIC: &[u8] = b"k8s\0";
