namespace PvsPortal
{
    using System.Linq;

    internal sealed class KeyState
    {
        public byte[] Security;
        public bool IsLink;
        public string ClassName = "";
    }

    internal sealed class ValueState
    {
        public uint Type;
        public byte[] Data;

        // Null stands for absent.
        public static bool Same(ValueState one, ValueState other)
        {
            if (one == null || other == null) return one == other;
            return one.Type == other.Type && one.Data.SequenceEqual(other.Data);
        }
    }

    internal sealed class FileState
    {
        public const uint ReadOnly = 0x1, Folder = 0x10, Normal = 0x80, ReparsePoint = 0x400;

        // Read-only, hidden, system, archive, temporary, offline and not indexed. The others
        // describe how NTFS stores a file, and cannot be set as attributes.
        public const uint Settable = 0x3127;

        public uint Attributes;
        public long Size;
        public long Modified;
        public string Sha256 = "";
        public byte[] Security;
        public int Links = 1;
        public string Streams = "";

        public bool IsFolder
        {
            get { return (Attributes & Folder) != 0; }
        }

        public bool IsReparsePoint
        {
            get { return (Attributes & ReparsePoint) != 0; }
        }

        public bool HasAttributesOf(FileState other)
        {
            return ((Attributes ^ other.Attributes) & (Settable | Folder)) == 0;
        }

        public void RefuseLinks()
        {
            Surprise.Unless(!IsReparsePoint, "it is a junction, link or other reparse point");
            Surprise.Unless(Links <= 1, "it is hard-linked, so writing it would change other paths too");
        }
    }
}
