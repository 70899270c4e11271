//! Stands in for the Vulkan loader, and fails on request. `driver.rs` compiles it as `libvulkan.so.1`.
//!
//! A file in the working folder named `lose-device` fails the next submission, and `lose-surface` the next request for
//! an image to draw on. Each is then removed. While there is one named `stay-lost`, every submission fails.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const DEVICE_LOST: i32 = -4;
const SURFACE_LOST: i32 = -1_000_000_000;
const RESOLVE_NOW: i32 = 2;

type Lookup = unsafe extern "C" fn(usize, *const c_char) -> usize;
type Submit = unsafe extern "C" fn(usize, u32, usize, u64) -> i32;
type Acquire = unsafe extern "C" fn(usize, u64, u64, u64, u64, usize) -> i32;

static DEVICE_LOOKUP: AtomicUsize = AtomicUsize::new(0);
static SUBMIT: AtomicUsize = AtomicUsize::new(0);
static ACQUIRE: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: i32) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Lookup;
}

/// Keeps the real function of each that is stood in for.
unsafe fn intercept(name: *const c_char, real: usize) -> usize {
    let (slot, own) = match unsafe { CStr::from_ptr(name) }.to_bytes() {
        _ if real == 0 => return 0,
        b"vkGetDeviceProcAddr" => (&DEVICE_LOOKUP, device_lookup as Lookup as usize),
        b"vkQueueSubmit" => (&SUBMIT, submit as Submit as usize),
        b"vkAcquireNextImageKHR" => (&ACQUIRE, acquire as Acquire as usize),
        _ => return real,
    };
    slot.store(real, Relaxed);
    own
}

#[unsafe(export_name = "vkGetInstanceProcAddr")]
unsafe extern "C" fn instance_lookup(instance: usize, name: *const c_char) -> usize {
    unsafe {
        let loader = dlopen(concat!(env!("REAL_LOADER"), "\0").as_ptr().cast(), RESOLVE_NOW);
        intercept(name, dlsym(loader, c"vkGetInstanceProcAddr".as_ptr())(instance, name))
    }
}

unsafe extern "C" fn device_lookup(device: usize, name: *const c_char) -> usize {
    unsafe { intercept(name, transmute::<usize, Lookup>(DEVICE_LOOKUP.load(Relaxed))(device, name)) }
}

unsafe extern "C" fn submit(queue: usize, count: u32, work: usize, fence: u64) -> i32 {
    if std::fs::remove_file("lose-device").is_ok() || Path::new("stay-lost").exists() {
        return DEVICE_LOST;
    }
    unsafe { transmute::<usize, Submit>(SUBMIT.load(Relaxed))(queue, count, work, fence) }
}

unsafe extern "C" fn acquire(device: usize, chain: u64, timeout: u64, ready: u64, fence: u64, index: usize) -> i32 {
    if std::fs::remove_file("lose-surface").is_ok() {
        return SURFACE_LOST;
    }
    unsafe { transmute::<usize, Acquire>(ACQUIRE.load(Relaxed))(device, chain, timeout, ready, fence, index) }
}
