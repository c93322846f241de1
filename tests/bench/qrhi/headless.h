// A Qt platform plugin, linked in, that gives Vulkan with no display. Qt's own "offscreen" platform has no Vulkan.
#pragma once
#include <QVulkanInstance>
#include <QtGui/private/qbasicvulkanplatforminstance_p.h>
#include <QtGui/private/qgenericunixeventdispatcher_p.h>
#include <qpa/qplatformintegration.h>
#include <qpa/qplatformintegrationplugin.h>
#include <qpa/qplatformscreen.h>
#include <qpa/qwindowsysteminterface.h>

class Headless : public QPlatformIntegration {
    struct Screen : QPlatformScreen {
        QRect geometry() const override { return {0, 0, 64, 64}; }
        int depth() const override { return 32; }
        QImage::Format format() const override { return QImage::Format_RGB32; }
    };

    struct Vulkan : QBasicPlatformVulkanInstance {
        QVulkanInstance *owner;
        explicit Vulkan(QVulkanInstance *owner) : owner(owner) { loadVulkanLibrary("vulkan", 1); }
        void createOrAdoptInstance() override { initInstance(owner, {}); }
    };

public:
    void initialize() override { QWindowSystemInterface::handleScreenAdded(new Screen); }
    QPlatformWindow *createPlatformWindow(QWindow *) const override { return nullptr; }
    QPlatformBackingStore *createPlatformBackingStore(QWindow *) const override { return nullptr; }
    QAbstractEventDispatcher *createEventDispatcher() const override { return createUnixEventDispatcher(); }
    QPlatformVulkanInstance *createPlatformVulkanInstance(QVulkanInstance *owner) const override {
        return new Vulkan(owner);
    }
};

class HeadlessPlugin : public QPlatformIntegrationPlugin {
    Q_OBJECT
    Q_PLUGIN_METADATA(IID QPlatformIntegrationFactoryInterface_iid FILE "headless.json")
public:
    QPlatformIntegration *create(const QString &, const QStringList &) override { return new Headless; }
};
