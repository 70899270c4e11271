//! The device, and small helpers over wgpu that every renderer shares.

use glam::UVec2;
use wgpu::util::DeviceExt;

use super::fault::{DeviceFault, GpuError};
use super::profile::DeviceProfile;

#[derive(Clone)]
pub struct Gpu {
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub profile: DeviceProfile,
    pub fault: DeviceFault,
    /// Of the view that is being drawn.
    pub(super) lighting: super::pipeline::Lighting,
    /// Whether that view's picture needs a stencil, to tell its terrains apart.
    pub(super) uses_stencil: bool,
}

impl Gpu {
    /// The defaults are enough, but for very large models, which use more where it is there.
    pub const LIMITS: wgpu::Limits =
        wgpu::Limits { max_buffer_size: u64::MAX, max_texture_array_layers: u32::MAX, ..wgpu::Limits::defaults() };

    /// Honours `WGPU_BACKEND` and `WGPU_POWER_PREF`.
    pub fn headless() -> Result<Self, GpuError> {
        Self::headless_within(Self::LIMITS)
    }

    pub(super) fn headless_within(limits: wgpu::Limits) -> Result<Self, GpuError> {
        Self::open(wgpu::InstanceDescriptor::new_without_display_handle_from_env, |_| Ok(None), limits)
            .map(|(gpu, ..)| gpu)
    }

    /// Takes the best adapter that answers, and for a window, one that can draw to its surface.
    pub fn open(
        describe: impl Fn() -> wgpu::InstanceDescriptor,
        surface: impl Fn(&wgpu::Instance) -> Result<Option<wgpu::Surface<'static>>, String>,
        wanted: wgpu::Limits,
    ) -> Result<(Self, wgpu::Instance, Option<wgpu::Surface<'static>>), GpuError> {
        let attempt = |backends: wgpu::Backends| {
            let descriptor = describe();
            let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
                backends: descriptor.backends & backends,
                ..descriptor
            });
            let surface = surface(&instance)?;
            let options = wgpu::RequestAdapterOptions {
                power_preference: wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance),
                compatible_surface: surface.as_ref(),
                ..Default::default()
            };
            let adapter =
                pollster::block_on(instance.request_adapter(&options)).map_err(|_| "none answered".to_owned())?;
            Ok((instance, adapter, surface))
        };
        let found = choose(attempt, |(_, adapter, _)| DeviceProfile::of(&adapter.get_info()).is_software, may_have_gpu);
        let (instance, adapter, surface) = found.map_err(GpuError::NoAdapter)?;

        let descriptor = wgpu::DeviceDescriptor {
            label: Some("billod"),
            required_features: adapter.features() & DeviceProfile::of(&adapter.get_info()).features,
            required_limits: wanted.or_worse_values_from(&adapter.limits()),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| GpuError::Failed(error.to_string()))?;
        Ok((Self { fault: DeviceFault::of(&device), ..Self::on(adapter, device, queue) }, instance, surface))
    }

    /// On a device whose owner handles its errors.
    pub fn on(adapter: wgpu::Adapter, device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let info = adapter.get_info();
        tracing::info!(info.name, ?info.backend, info.driver_info, "adapter");
        Self {
            profile: DeviceProfile::of(&info),
            adapter,
            device,
            queue,
            fault: DeviceFault::default(),
            lighting: Default::default(),
            uses_stencil: false,
        }
    }

    pub fn adapters() -> Vec<wgpu::AdapterInfo> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()))
            .iter()
            .map(wgpu::Adapter::get_info)
            .collect()
    }

    /// For all the work submitted, or for some of it.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), GpuError> {
        let waited = self.fault.guard(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }))?;
        waited.map(drop).map_err(|error| GpuError::Failed(error.to_string()))
    }

    /// The most texels along a side.
    pub fn largest_texture(&self) -> u32 {
        self.device.limits().max_texture_dimension_2d
    }

    pub fn name(&self) -> String {
        let info = self.adapter.get_info();
        format!(
            "{} on {:?}{}",
            info.name,
            info.backend,
            if self.profile.is_software { ", a software adapter" } else { "" }
        )
    }

    pub fn encoder(&self, label: &str) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some(label) })
    }

    pub(super) fn buffer(&self, label: &str, usage: wgpu::BufferUsages, items: &[impl bytemuck::Pod]) -> wgpu::Buffer {
        let is_direct = self.device.features().contains(wgpu::Features::MAPPABLE_PRIMARY_BUFFERS);
        let usage = if is_direct { usage | wgpu::BufferUsages::MAP_WRITE } else { usage };
        let contents = bytemuck::cast_slice(items);
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: Some(label), contents, usage })
    }

    pub(super) fn empty_buffer(&self, label: &str, usage: wgpu::BufferUsages, size: usize) -> wgpu::Buffer {
        let (label, usage) = (Some(label), usage | wgpu::BufferUsages::COPY_DST);
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label,
            size: size as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// Waits for all the work submitted.
    pub(super) fn read(&self, buffer: &wgpu::Buffer) -> Result<wgpu::BufferView, GpuError> {
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wait(None)?;
        buffer.get_mapped_range(..).map_err(|error| GpuError::Failed(error.to_string()))
    }

    pub fn describe_texture(label: &str, size: UVec2, format: wgpu::TextureFormat) -> wgpu::TextureDescriptor<'_> {
        wgpu::TextureDescriptor {
            label: Some(label),
            size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
        }
    }

    /// `texels` holds each layer's mip levels in turn.
    pub(super) fn texture(&self, descriptor: &wgpu::TextureDescriptor, texels: &[u8]) -> wgpu::Texture {
        self.device.create_texture_with_data(&self.queue, descriptor, wgpu::util::TextureDataOrder::LayerMajor, texels)
    }

    pub(super) fn sampler(&self, label: &str, address: wgpu::AddressMode, has_mips: bool) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            label: Some(label),
            address_mode_u: address,
            address_mode_v: address,
            address_mode_w: address,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: if has_mips { wgpu::MipmapFilterMode::Linear } else { wgpu::MipmapFilterMode::Nearest },
            anisotropy_clamp: if has_mips { self.profile.anisotropy } else { 1 },
            ..Default::default()
        })
    }

    /// Bindings are numbered in order.
    pub(super) fn layout(&self, label: &str, bindings: &[wgpu::BindingType]) -> wgpu::BindGroupLayout {
        let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
        let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some(label), entries: &entries })
    }

    pub(super) fn bind<'a>(
        &self,
        label: &str,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: Some(label), layout, entries: &entries })
    }
}

/// Hardware before software, and then Vulkan, Metal or DirectX before OpenGL. Merely starting OpenGL takes long, so it
/// is tried only where it might win.
fn choose<Found>(
    attempt: impl Fn(wgpu::Backends) -> Result<Found, String>,
    is_software: impl Fn(&Found) -> bool,
    may_have_gpu: impl FnOnce() -> bool,
) -> Result<Found, String> {
    match attempt(wgpu::Backends::PRIMARY) {
        Ok(software) if is_software(&software) && may_have_gpu() => match attempt(wgpu::Backends::SECONDARY) {
            Ok(other) if !is_software(&other) => Ok(other),
            _ => Ok(software),
        },
        Ok(found) => Ok(found),
        Err(_) => attempt(wgpu::Backends::SECONDARY),
    }
}

/// On Linux, a driver needs one of these devices to reach a GPU.
fn may_have_gpu() -> bool {
    let devices = ["/dev/dri", "/dev/dxg", "/dev/nvidiactl", "/dev/mali0"];
    !cfg!(target_os = "linux") || devices.iter().any(|device| std::path::Path::new(device).exists())
}

pub(super) const UNIFORM: wgpu::BindingType = wgpu::BindingType::Buffer {
    ty: wgpu::BufferBindingType::Uniform,
    has_dynamic_offset: false,
    min_binding_size: None,
};
pub(super) const SAMPLER: wgpu::BindingType = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);

pub(super) const fn texture_binding(filterable: bool, view_dimension: wgpu::TextureViewDimension) -> wgpu::BindingType {
    wgpu::BindingType::Texture {
        sample_type: wgpu::TextureSampleType::Float { filterable },
        view_dimension,
        multisampled: false,
    }
}

/// A vertex buffer that is filled afresh for each frame, and grows as it needs to.
#[derive(Default)]
pub(super) struct DynamicBuffer(Option<wgpu::Buffer>);

impl DynamicBuffer {
    pub fn fill(&mut self, gpu: &Gpu, label: &str, items: &[impl bytemuck::Pod]) -> wgpu::Buffer {
        let bytes: &[u8] = bytemuck::cast_slice(items);
        self.0.take_if(|buffer| buffer.size() < bytes.len() as u64);
        let buffer = self.0.get_or_insert_with(|| {
            gpu.empty_buffer(label, wgpu::BufferUsages::VERTEX, bytes.len().next_power_of_two().max(4096))
        });
        gpu.queue.write_buffer(buffer, 0, bytes);
        buffer.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hardware_opengl_beats_software_vulkan_and_is_otherwise_not_started() {
        let (hardware, software) = (Some(false), Some(true));
        for (vulkan, opengl, has_gpu, expected, attempts) in [
            (hardware, hardware, true, Some("vulkan"), 1),
            (software, hardware, true, Some("opengl"), 2),
            (software, software, true, Some("vulkan"), 2),
            (software, None, true, Some("vulkan"), 2),
            (software, software, false, Some("vulkan"), 1),
            (None, software, false, Some("opengl"), 2),
            (None, None, true, None, 2),
        ] {
            let made = std::cell::Cell::new(0);
            let attempt = |backends| {
                made.set(made.get() + 1);
                let (name, kind) =
                    if backends == wgpu::Backends::PRIMARY { ("vulkan", vulkan) } else { ("opengl", opengl) };
                kind.map(|is_software| (name, is_software)).ok_or_else(String::new)
            };
            let chosen = choose(attempt, |&(_, is_software)| is_software, || has_gpu);
            assert_eq!((chosen.ok().map(|(name, _)| name), made.get()), (expected, attempts));
        }
    }
}
