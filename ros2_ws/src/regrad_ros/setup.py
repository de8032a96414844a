from setuptools import find_packages, setup

setup(
    name="regrad_ros",
    version="0.1.0",
    packages=find_packages(),
    package_data={"regrad_ros": ["*.xml", "*.rviz"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/regrad_ros"]),
        ("share/regrad_ros", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["regrad-ros = regrad_ros.cli:main"]},
)
