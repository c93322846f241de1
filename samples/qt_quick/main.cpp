// Usage: qt-quick opengl|vulkan SCENE.qml [--check]
// Shows an item that rhi computes and draws, among QML items. With --check it tests its own window, and ends.
#include "bars_item.h"

#include <QEventLoop>
#include <QGuiApplication>
#include <QQmlComponent>
#include <QQmlEngine>
#include <QQuickGraphicsDevice>
#include <QScreen>
#include <QTimer>
#include <cstdio>
#include <memory>

// Waits until the screen shows the right colours, and says whether it does in time.
static bool showsTheScene(QQuickWindow &window, bool hasOverlay, const char *step) {
    struct Probe {
        double x, y;
        Qt::GlobalColor color;
    };
    const Probe probes[] = {
        {0.95, 0.3, Qt::green}, {0.05, 0.95, Qt::green}, {0.05, 0.5, Qt::blue},
        {0.65, 0.85, Qt::red},  {0.115, 0.1, hasOverlay ? Qt::green : Qt::blue},
    };
    for (int attempt = 0; attempt < 100; attempt++) {
        QEventLoop loop;
        QTimer::singleShot(200, &loop, &QEventLoop::quit);
        loop.exec();
        const QImage picture = window.screen()->grabWindow(window.winId()).toImage();
        const auto isRight = [&](const Probe &probe) {
            return picture.pixelColor(probe.x * picture.width(), probe.y * picture.height()) == QColor(probe.color);
        };
        if (picture.size() == window.size() && std::all_of(std::begin(probes), std::end(probes), isRight))
            return true;
    }
    std::fprintf(stderr, "error: the picture is wrong %s\n", step);
    return false;
}

static bool check(QQuickWindow &window, const BarsItem &item, bool hasOverlay) {
    if (!showsTheScene(window, hasOverlay, "at first"))
        return false;
    window.resize(700, 250);
    if (!showsTheScene(window, hasOverlay, "after resizing"))
        return false;
    window.hide();
    window.releaseResources();
    window.show();
    if (!showsTheScene(window, hasOverlay, "after the scene graph was lost"))
        return false;
    if (item.nodesMade < 2)
        std::fprintf(stderr, "error: the scene graph was never lost\n");
    return item.nodesMade >= 2;
}

int main(int argc, char **argv) {
    QGuiApplication app(argc, argv);
    const QStringList arguments = app.arguments();
    if (arguments.size() < 3 || (arguments[1] != "opengl" && arguments[1] != "vulkan")) {
        std::fprintf(stderr, "usage: qt-quick opengl|vulkan SCENE.qml [--check]\n");
        return 2;
    }
    const bool isVulkan = arguments[1] == "vulkan";
    QQuickWindow::setGraphicsApi(isVulkan ? QSGRendererInterface::Vulkan : QSGRendererInterface::OpenGL);

    // On Vulkan, Qt works on rhi's device, which therefore outlives the window.
    VulkanHandles handles = {};
    const std::unique_ptr<Device, decltype(&device_free)> vulkan(isVulkan ? device_open_vulkan(&handles) : nullptr, device_free);
    QVulkanInstance instance;
    QQmlEngine engine;
    QQuickWindow window;
    if (isVulkan) {
        instance.setVkInstance(VkInstance(handles.instance));
        instance.create();
        window.setVulkanInstance(&instance);
        window.setGraphicsDevice(QQuickGraphicsDevice::fromDeviceObjects(VkPhysicalDevice(handles.physicalDevice),
                                                                         VkDevice(handles.device), handles.queueFamily));
    } else {
        // Compute needs OpenGL 4.3.
        QSurfaceFormat format = window.format();
        format.setVersion(4, 3);
        format.setProfile(QSurfaceFormat::CoreProfile);
        window.setFormat(format);
    }
    window.setPersistentGraphics(false);
    window.setPersistentSceneGraph(false);
    window.resize(400, 300);

    QQmlComponent component(&engine, QUrl::fromLocalFile(arguments[2]));
    auto *scene = qobject_cast<QQuickItem *>(component.create());
    if (!scene) {
        std::fprintf(stderr, "error: %s\n", qPrintable(component.errorString()));
        return 1;
    }
    scene->setParent(&window);
    scene->setParentItem(window.contentItem());
    const auto *item = new BarsItem(scene->findChild<QQuickItem *>("slot"), vulkan.get());
    window.show();
    return arguments.contains("--check") ? !check(window, *item, isVulkan) : app.exec();
}
