"""Readies each platform. Every function here returns a `Platform`, or else the reason why it cannot run."""

import functools
import json
import os
import shutil

from machine import AS_ROOT, HOME, ROOT, SOURCES, announce, debian_mirror, from_conda, from_debian, install, once, run
from suite import Platform, build

WINDOWS_TARGET = "x86_64-pc-windows-gnu"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
# What the `vulkan` backend needs of Vulkan 1.1, with what those depend on.
NEEDED_EXTENSIONS = [
    "VK_KHR_swapchain",
    "VK_KHR_create_renderpass2",
    "VK_KHR_depth_stencil_resolve",
    "VK_KHR_dynamic_rendering",
    "VK_KHR_image_format_list",
    "VK_KHR_maintenance4",
    "VK_KHR_shader_subgroup_extended_types",
    "VK_KHR_synchronization2",
    "VK_KHR_uniform_buffer_standard_layout",
    "VK_KHR_timeline_semaphore",
    "VK_KHR_vulkan_memory_model",
    "VK_EXT_extended_dynamic_state",
    "VK_EXT_host_query_reset",
]

native_programs = functools.cache(build)


def wrapped(driver, wrapper, api_version):
    """Builds one of the drivers here that stand in front of another, and returns the variables that choose it."""
    install("gcc", "libvulkan-dev")
    library = HOME / f"{wrapper}.so"
    run("gcc", "-Wall", "-shared", "-fPIC", "-Wl,-z,nodelete", SOURCES / f"{wrapper}.c", "-o", library)
    manifest = HOME / f"{wrapper}.json"
    description = {"library_path": str(library), "api_version": api_version}
    manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": description}))
    return {"VK_ICD_FILENAMES": manifest, "WRAPPED_DRIVER": driver}


def current_layer():
    folder = from_conda("layer", "vulkan-validation-layers=1.4.341")
    return {
        "VK_LAYER_PATH": folder / "share/vulkan/explicit_layer.d",
        "LD_LIBRARY_PATH": folder / "lib",
        # The layer warns of functions that something outside rhi looks up.
        "VK_LAYER_MESSAGE_ID_FILTER": "WARNING-vkGetDeviceProcAddr-device",
    }


def new_mesa():
    return from_conda("mesa", "mesalib=26.2.3")


def new_mesa_cache():
    # An older Mesa shrinks the index of a shared cache, and this one then dies of SIGBUS.
    return {"MESA_SHADER_CACHE_DIR": new_mesa() / "cache"}


def chromium():
    # The libraries of ANGLE in Debian's later builds, among its security updates, are stubs.
    return from_debian("chromium", "bookworm", "chromium-common") / "usr/lib/chromium"


def mesa_new():
    mesa = new_mesa()
    egl = HOME / "mesa-egl.json"
    egl.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": {"library_path": f"{mesa}/lib/libEGL_mesa.so.0"}}))
    env = {"VK_ICD_FILENAMES": mesa / "share/vulkan/icd.d/lvp_icd.x86_64.json", "__EGL_VENDOR_LIBRARY_FILENAMES": egl}
    # This build has no OpenGL ES.
    return Platform(native_programs(), ["vulkan", "gl", "wgpu"], env | new_mesa_cache() | current_layer())


def swiftshader():
    env = {"VK_ICD_FILENAMES": chromium() / "vk_swiftshader_icd.json"}
    # This build has surfaces only for XCB, and winit's windows are Xlib's.
    return Platform(native_programs(), ["vulkan", "wgpu"], env | current_layer(), has_windows=False)


def angle():
    install("libxnvctrl0")
    # This is the name by which programs look for EGL.
    link = chromium() / "libEGL.so.1"
    if not link.exists():
        link.symlink_to("libEGL.so")
    env = {"LD_LIBRARY_PATH": chromium(), "ANGLE_DEFAULT_PLATFORM": "swiftshader"}
    return Platform(native_programs(), ["gles"], env)


def zink():
    return Platform(native_programs(), ["gl", "gles"], {"LIBGL_ALWAYS_SOFTWARE": 1, "GALLIUM_DRIVER": "zink", "MESA_LOADER_DRIVER_OVERRIDE": "zink"})


def amd():
    libraries = from_debian("radv", "bookworm-backports", "mesa-vulkan-drivers", "mesa-drm-shim") / LIBRARIES
    env = current_layer() | wrapped(libraries / "libvulkan_radeon.so", "instant", "1.4.0")
    env["LD_LIBRARY_PATH"] = f"{env['LD_LIBRARY_PATH']}:{libraries}"
    env |= {
        "AMDGPU_GPU_ID": "navi21",
        "MESA_SHADER_CACHE_DISABLE": "true",
        "RHI_TEST_EXECUTES": 0,
    }
    launcher = ["env", f"LD_PRELOAD={libraries}/libamdgpu_noop_drm_shim.so"]
    return Platform(native_programs(), ["vulkan"], env, launcher, has_windows=False)


def masked(driver, extensions):
    return wrapped(driver, "mask", "1.1.0") | {"MASK_EXTENSIONS": " ".join(extensions)} | current_layer()


def vulkan_1_1():
    env = masked(new_mesa() / "lib/libvulkan_lvp.so", NEEDED_EXTENSIONS) | new_mesa_cache()
    return Platform(native_programs(), ["vulkan"], env)


def phone():
    # SwiftShader has a phone's compressed formats, but no surfaces for winit's windows.
    env = masked(chromium() / "libvk_swiftshader.so", ["VK_KHR_swapchain"])
    env |= {"MASK_PHONE": 1, "RHI_TEST_REFERENCE": "gl"}
    without_opengl = env | {"__EGL_VENDOR_LIBRARY_FILENAMES": os.devnull}
    report = json.loads(run(native_programs().command, "probe", "--json", env=without_opengl))
    opened = [backend["backend"] for backend in report if backend["available"]]
    return Platform(native_programs(), opened[:1], env, has_windows=False)


@functools.cache
def windows_programs():
    install("g++-mingw-w64-x86-64-posix")
    if WINDOWS_TARGET not in run("rustup", "target", "list", "--installed"):
        announce(f"with rustup: {WINDOWS_TARGET}")
        run("rustup", "target", "add", WINDOWS_TARGET)
    programs = build("--target", WINDOWS_TARGET, "--target-dir", HOME / "windows-build")
    for name in ("libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"):
        library = run("x86_64-w64-mingw32-g++-posix", f"-print-file-name={name}").strip()
        for program in (programs.suite, programs.command):
            shutil.copy(library, program.parent)
    return programs


def wine_settings(prefix):
    # Wine has no Vulkan layers of its own. It does not ask for Mono and Gecko if they are turned off.
    return {"WINEPREFIX": prefix, "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=", "RHI_TEST_VALIDATION": 0}


def windows():
    install("wine", "wine64", "libgl1")
    programs = windows_programs()

    def boot(prefix):
        announce(f"a prefix for Wine, in {prefix}")
        run("wineboot", "--init", env=wine_settings(prefix))
        library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        run("x86_64-w64-mingw32-gcc", "-shared", SOURCES / "process_prng.c", "-ladvapi32", "-o", library)

    env = wine_settings(once("wine", boot))
    # wgpu would first try the Direct3D 12 of this Wine, which has no compiler.
    env["WINEDLLOVERRIDES"] += ";d3d12="
    return Platform(programs, ["vulkan", "gl", "wgpu"], env, ["wine"], tries_command=True)


def d3d12():
    compiler = os.environ.get("RHI_TEST_D3DCOMPILER")
    if not compiler:
        return "RHI_TEST_D3DCOMPILER does not name Microsoft's d3dcompiler_47.dll"
    install("debootstrap")
    programs = windows_programs()
    for program in (programs.suite, programs.command):
        shutil.copy(compiler, program.parent / "d3dcompiler_47.dll")

    def bootstrap(folder):
        announce(f"Debian 13 with Wine 10, in {folder}")
        # Wine lists its adapters through OpenGL.
        packages = "wine,wine64,mesa-vulkan-drivers,libgl1,libegl1,libgl1-mesa-dri,libxrandr2"
        run(*AS_ROOT, "debootstrap", "--variant=minbase", f"--include={packages}", "trixie", folder, debian_mirror())

    env = wine_settings("/prefix")
    # Wine's Direct3D 12 poses as a real GPU, so it is chosen before the software Vulkan that it runs on.
    env["RHI_TEST_PROGRAMS"] = 40
    env["WINEDLLOVERRIDES"] += ";d3dcompiler_47=n"
    keep_env = ["sudo", "--preserve-env"] if AS_ROOT else []
    enter = [*keep_env, SOURCES / "enter", once("trixie", bootstrap), ROOT, HOME / "windows-build"]
    return Platform(programs, ["wgpu"], env, [*enter, "wine"], tries_command=True)


ALL = {
    "windows": windows,
    "d3d12": d3d12,
    "mesa-new": mesa_new,
    "swiftshader": swiftshader,
    "angle": angle,
    "zink": zink,
    "amd": amd,
    "vulkan-1.1": vulkan_1_1,
    "phone": phone,
}
